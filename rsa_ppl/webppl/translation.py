"""From WebPPL files to Python text."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsa_ppl.core.collector import rare_collections
from rsa_ppl.core.errors import unknown
from rsa_ppl.core.query import deep_recursion
from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis.flow import Flow
from rsa_ppl.webppl.analysis.refusals import find_problems
from rsa_ppl.webppl.emit import code
from rsa_ppl.webppl.emit.module import write_module
from rsa_ppl.webppl.emit.writer import Writer
from rsa_ppl.webppl.source import Place, Problem, Source, WebPPLError, refusal
from rsa_ppl.webppl.syntax import tree as t
from rsa_ppl.webppl.syntax.parser import parse, return_last_value
from rsa_ppl.webppl.syntax.scopes import resolve

LINE_LENGTH = 100


@dataclass
class Translation:
    text: str
    """The Python, not yet formatted."""
    spans: list[code.Span]
    origins: list[Place]
    top_level: dict[str, str]
    """The Python name of each top-level variable."""

    def place_of(self, start: tuple[int, int], end: tuple[int, int]) -> Place | None:
        """The WebPPL line of the Python between two (line, byte) positions."""
        around = (span for span in self.spans if span.start <= start and end <= span.end)
        on_line = (span for span in reversed(self.spans) if span.start[0] == start[0])
        span = next(around, None) or next(on_line, None)
        return self.origins[span.origin] if span else None

    def formatted(self) -> str:
        import black

        with deep_recursion(), rare_collections():
            text = black.format_str(self.text, mode=black.Mode(line_length=LINE_LENGTH))
            try:
                ast.parse(text)
            except (
                SyntaxError,
                MemoryError,
            ):  # Black nests a long conditional past Python's limit.
                return self.text
        return text


def translate_files(paths: Sequence[Path]) -> str:
    """The Python for the program that these files make up, in this order."""
    return translate([Source.read(Path(path)) for path in paths]).formatted()


def translate(
    sources: Sequence[Source], values: Mapping[str, Any] | None = None, *, as_library: bool = False
) -> Translation:
    """With `as_library`, output is left out and top-level functions may be called with anything."""
    if not sources:
        raise WebPPLError("No WebPPL file was named.")
    problems: list[Problem] = []
    with deep_recursion(), rare_collections():
        body = [statement for source in sources for statement in parse(source, problems)]
        program = t.Function(Place(sources[0], 1), [], body)
        return_last_value(body)
        _pass_values(program, values or {})
        resolve(program, catalog.ROOTS)
        flow = Flow(program, is_open=as_library)
        if problems := problems + find_problems(program, flow, is_refused=bool(problems)):
            raise refusal(problems)
        writer = Writer(program, flow)
        try:
            marked = write_module(writer, [s.name for s in sources], with_output=not as_library)
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise _too_deep(error, writer) from None
    top_level = {variable.name: writer.names.of[variable] for variable in program.locals}
    return Translation(code.unmarked(marked), code.spans(marked), writer.origins, top_level)


def _too_deep(error: Exception, writer: Writer) -> Exception:
    if isinstance(error, SyntaxError) and "too many" not in error.msg:
        return error
    longest = max(writer.program.body, key=lambda statement: len(list(t.walk(statement))))
    return refusal([Problem(longest.at, "this is nested too deeply for Python. Name its parts.")])


def _pass_values(program: t.Function, values: Mapping[str, Any]) -> None:
    """Each value replaces the top-level `var` of its name, or is declared if there is none."""
    declared = [s for s in program.body if isinstance(s, t.Declare)]
    names = {node.name for node in t.walk(program) if isinstance(node, t.Name)}
    for name, value in values.items():
        given = t.Given(program.at, name, value)
        if matching := [statement for statement in declared if statement.variable.name == name]:
            # Under `var n = argv.n + 1`, the value is meant for argv.
            for statement in matching:
                if "argv" not in map(t.free_path, t.walk(statement)):
                    statement.value = given
        elif name in names and name not in catalog.ROOTS:
            program.body.insert(0, t.Declare(program.at, t.Variable(name), given))
        elif "argv" not in names:
            raise unknown("variable", name, [statement.variable.name for statement in declared])
