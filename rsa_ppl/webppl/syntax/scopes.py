"""Link each name to the declaration that WebPPL would find.

WebPPL compiles to continuation-passing JavaScript, so its scopes are not JavaScript's. Whatever
follows a call, a conditional or an `if` becomes a new function, which we call a frame, and `var`
is hoisted only to the top of its frame. So a `var` inside an `if` ends with its arm; a second
`var x` replaces the first for earlier functions only if no call stands between the two; and
`var x = x + 1` at the top of a frame reads `undefined`.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Container
from dataclasses import dataclass, field

from rsa_ppl.webppl.syntax import tree as t


@dataclass(eq=False)
class _Frame:
    function: t.Function
    parent: _Frame | None
    declared: dict[str, list[t.Variable]] = field(default_factory=dict)


def resolve(program: t.Function, library: Container[str]) -> None:
    """Fill in `Name.variable`, and what functions and variables record of each other."""
    resolver = _Resolver(library)
    resolver.function(program)
    resolver.link()


class _Resolver:
    def __init__(self, library: Container[str]) -> None:
        self.library = library
        self.clock = 0
        self.frame: _Frame = None  # type: ignore[assignment]
        self.branch: tuple[tuple[t.If, bool], ...] = ()
        self.enclosing: dict[t.Function, t.Function | None] = {}
        self.frames_of: dict[tuple[t.Function, str], list[_Frame]] = {}
        self.opened: dict[_Frame, int] = {}  # Frames are in scope from `opened` until `closed`.
        self.closed: dict[_Frame, int] = {}
        self.reads: list[tuple[t.Name, t.Function, int]] = []

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def open_frame(self, function: t.Function | None = None) -> None:
        self.frame = _Frame(function or self.frame.function, self.frame)
        self.opened[self.frame] = self.tick()

    def close_frames(self, until: _Frame) -> None:
        now = self.tick()
        while self.frame is not until:
            self.closed[self.frame] = now
            self.frame = self.frame.parent  # type: ignore[assignment]

    def declare(self, variable: t.Variable) -> None:
        frame = self.frame
        variable.declared, variable.branch = self.tick(), self.branch
        if variable.name not in frame.declared:
            self.frames_of.setdefault((frame.function, variable.name), []).append(frame)
        frame.declared.setdefault(variable.name, []).append(variable)
        frame.function.locals.append(variable)

    def function(self, node: t.Function) -> None:
        outer = self.frame
        self.enclosing[node] = outer.function if outer else None
        self.open_frame(node)
        for parameter in node.parameters:
            self.declare(parameter)
        self.block(node.body)
        self.close_frames(outer)

    def block(self, body: list[t.Statement], is_arm: bool = False) -> None:
        for index, statement in enumerate(t.statements(body)):
            opens_arm = is_arm and index == 0
            if isinstance(statement, t.If):
                self.expression(statement.test)
                for side, arm in ((True, statement.then), (False, statement.otherwise)):
                    frame, branch = self.frame, self.branch
                    self.branch += ((statement, side),)
                    self.block(arm, is_arm=True)
                    self.close_frames(frame)
                    self.branch = branch
                self.open_frame()
                continue
            assert isinstance(statement, t.Declare | t.Evaluate | t.Return)
            if isinstance(statement, t.Declare) and isinstance(statement.value, t.Function):
                statement.value.own_name = statement.variable
            self.expression(statement.value)
            if opens_arm:
                self.open_frame()
            if isinstance(statement, t.Declare):
                self.declare(statement.variable)

    def expression(self, node: t.Node) -> None:
        """Visit `node` in the order in which the compiled program evaluates it."""
        waiting: list[t.Node] = []
        self.operand(node, waiting)
        self.evaluate(waiting)

    def operand(self, node: t.Node, waiting: list[t.Node]) -> None:
        """Calls and conditionals go first; the rest of an expression waits in their last frame."""
        if isinstance(node, t.Name | t.Function):
            waiting.append(node)
        elif isinstance(node, t.Conditional | t.Logical):
            for part in t.children(node):
                self.expression(part)
            self.open_frame()
        elif isinstance(node, t.Call) and not node.is_native:
            inputs: list[t.Node] = []
            for part in t.children(node):
                self.operand(part, inputs)
            self.evaluate(inputs)
            self.open_frame()
        else:
            for part in t.children(node):
                self.operand(part, waiting)

    def evaluate(self, nodes: list[t.Node]) -> None:
        for node in nodes:
            if isinstance(node, t.Name):
                self.reads.append((node, self.frame.function, self.tick()))
            elif isinstance(node, t.Function):
                self.function(node)

    def link(self) -> None:
        for name, reader, when in self.reads:
            if name.name == "arguments" and self.enclosing[reader]:
                if not reader.arguments:
                    reader.arguments = t.Variable("arguments")
                    reader.locals.append(reader.arguments)
                name.variable = reader.arguments
            elif found := self.in_scope(name, reader, when) or self.later(name, reader, when):
                name.variable, owner = found
                name.variable.first_read = min(name.variable.first_read, when)
                name.variable.last_read = max(name.variable.last_read, when)
                for function in self.outwards(reader):
                    if function is owner:
                        break
                    name.variable.captured = True
                    function.outer.add(name.variable)

    def outwards(self, function: t.Function | None) -> list[t.Function]:
        chain = []
        while function:
            chain.append(function)
            function = self.enclosing[function]
        return chain

    def in_scope(
        self, name: t.Name, reader: t.Function, when: int
    ) -> tuple[t.Variable, t.Function | None] | None:
        for function in self.outwards(reader):
            frames = self.frames_of.get((function, name.name), [])
            for index in reversed(range(bisect(frames, when, key=self.opened.__getitem__))):
                if when < self.closed[frame := frames[index]]:
                    variables = frame.declared[name.name]
                    if function is reader:
                        variables = [v for v in variables if v.declared < when]
                        # The library is declared in the program's first frame, so is there early.
                        is_library = frame.parent is None and name.name in self.library
                        name.too_early = not variables and not is_library
                    # An inner function is called only after its frame has run to the end.
                    return (variables[-1], function) if variables else None
            if function.own_name and function.own_name.name == name.name:
                return function.own_name, self.enclosing[function]
        return None

    def later(
        self, name: t.Name, reader: t.Function, when: int
    ) -> tuple[t.Variable, t.Function] | None:
        """Let a function use what is declared after a call, as recursion through `cache` does."""
        if name.too_early or name.name in self.library:
            return None
        for function in self.outwards(reader)[1:]:
            for frame in self.frames_of.get((function, name.name), []):
                if self.opened[frame] > when:
                    return frame.declared[name.name][0], function
        return None
