"""Turn tree-sitter's tree of JavaScript into ours, noting what WebPPL does not have."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

import tree_sitter_javascript
from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from rsa_ppl.webppl.runtime.coercion import number_text
from rsa_ppl.webppl.source import Place, Problem, Source, printable, refusal
from rsa_ppl.webppl.syntax import tree as t

MAX_DEPTH = 500
MAX_BRACKETS = 60
MAX_FUNCTIONS = 16  # Python allows 20 loops or comprehensions inside one another.

_BRACKETS = {"array", "object", "arguments", "statement_block", "parenthesized_expression"}
_LOOP = "a loop is not WebPPL. Use map, repeat or recursion."
_ASSIGNMENT = "only fields of globalStore can be assigned. Declare a new variable with var."
_NOT_WEBPPL = {
    "for_statement": _LOOP,
    "for_in_statement": _LOOP,
    "while_statement": _LOOP,
    "do_statement": _LOOP,
    "update_expression": _ASSIGNMENT,
    "function_declaration": "a function declaration is not WebPPL. Write var f = function(...).",
    "switch_statement": "switch is not WebPPL. Use if, or look the case up in an object.",
    "throw_statement": "throw is not WebPPL. Call error(message).",
    "new_expression": "new is not WebPPL. Call Bernoulli({p: 0.5}) and its like without it.",
    "regex": "a regular expression is not supported. Use split, indexOf or includes.",
    "spread_element": "... is not WebPPL. Use concat, extend or apply.",
    "computed_property_name": "a computed key is not WebPPL. Use _.zipObject([key], [value]).",
}
_OPERATORS = {*"+-*/%<>&|^", "<=", ">=", "==", "!=", "===", "!==", "<<", ">>", ">>>", "in"}
_CONSTANTS = {"Infinity": math.inf, "NaN": math.nan}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": ""}
_ESCAPE = re.compile(
    r"\\(?:u\{(10[\da-fA-F]{4}|[\da-fA-F]{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})"
    r"|([0-3][0-7]{0,2}|[4-7][0-7]?)|(.))",
    re.DOTALL,
)


def parse(source: Source, problems: list[Problem]) -> list[t.Statement]:
    """Parse one file. Syntax errors are raised; what is merely unsupported joins `problems`."""
    return _Converter(source, problems).program(source.text)


def _text(node: Syntax) -> str:
    return (node.text or b"").decode()


def _unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if digits := match[1] or match[2] or match[3]:
            return chr(int(digits, 16))
        return chr(int(match[4], 8)) if match[4] else _ESCAPES.get(match[5], match[5])

    # The round trip joins the two halves of a surrogate pair.
    halves = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "surrogatepass")


def _number(text: str) -> int | float:
    if re.fullmatch("0[0-7]{1,20}", text):
        return int(text, 8)
    if re.fullmatch(r"0[xXoObB]\w{1,64}", text):
        value = int(text, 0)
        return value if value <= 2**53 else float(value)
    size = float(text)
    return int(size) if text.isdigit() and size <= 2**53 else size


def _comment_lines(node: Syntax) -> list[str]:
    text = _text(node)
    if text.startswith("/*"):
        lines = [re.sub(r"^\s*\*(?=\s|$)", "", line) for line in text[2:-2].strip("*").split("\n")]
        lines = "\n".join(line.strip() for line in lines).strip().split("\n")
    else:
        lines = [text.lstrip("/").removeprefix(" ")]
    return [printable(f"# {line}").rstrip() for line in lines]


def return_last_value(body: list[t.Statement]) -> None:
    """Make explicit that a function's last statement gives its value."""
    last = next(reversed(t.statements(body)), None)
    if isinstance(last, t.Evaluate):
        body[body.index(last)] = t.Return(
            last.at, last.value, implicit=True, above=last.above, beside=last.beside
        )
    elif isinstance(last, t.If):
        return_last_value(last.then)
        return_last_value(last.otherwise)


class _Converter:
    def __init__(self, source: Source, problems: list[Problem], within: Place | None = None):
        self.source = source
        self.problems = problems
        self.within = within  # Where the string given to webpplEval stands.
        self.loose_comments: list[str] = []  # From inside an expression; they go above it.
        self.lifted_comments: set[int] = set()
        self.function_depth = 0

    def program(self, text: str) -> list[t.Statement]:
        parser = Parser(Language(tree_sitter_javascript.language()))
        root = parser.parse(text.encode(errors="replace")).root_node
        self.check(root)
        return self.block(root.named_children)

    def place(self, node: Syntax) -> Place:
        return self.within or Place(self.source, node.start_point[0] + 1)

    def check(self, root: Syntax) -> None:
        pending = [(root, 0, 0)]
        while pending:
            node, depth, brackets = pending.pop()
            if depth > MAX_DEPTH or brackets > MAX_BRACKETS:
                limit = f"{MAX_BRACKETS} brackets or {MAX_DEPTH} operations"
                message = f"this is nested deeper than the limit of {limit}. Name its parts."
                raise refusal([Problem(self.place(node), message)])
            brackets += node.type in _BRACKETS
            pending.extend((child, depth + 1, brackets) for child in node.named_children)
        if root.has_error:
            raise refusal([self.syntax_error(root)])

    def syntax_error(self, node: Syntax) -> Problem:
        if control := _CONTROL.search(self.source.text):
            at = Place(self.source, self.source.text.count("\n", 0, control.start()) + 1)
            name = f"U+{ord(control[0]):04X}"
            return Problem(at, f"syntax error: delete the invisible control character {name}.")
        while faulty := next((child for child in node.children if child.has_error), None):
            node = faulty
        if node.is_missing:
            expected = "a name or a value" if node.is_named else repr(node.type)
            return Problem(self.place(node), f"syntax error: {expected} is missing.")
        unclosed: list[Syntax] = []
        for child in node.children:
            if child.type in ("(", "[", "{", "'", '"'):
                unclosed.append(child)
            elif child.type in (")", "]", "}") and unclosed:
                unclosed.pop()
        if unclosed:
            opening = unclosed[-1]
            return Problem(self.place(opening), f"syntax error: {opening.type!r} is not closed.")
        found = _text(node).split("\n")[0][:30]
        return Problem(self.place(node), f"syntax error near {found!r}.")

    def refuse(self, node: Syntax, message: str | None = None) -> t.Node:
        kind = node.type.replace("_", " ")
        message = message or _NOT_WEBPPL.get(node.type, f"this syntax ({kind}) is not WebPPL.")
        self.problems.append(Problem(self.place(node), message))
        return t.Undefined(self.place(node))

    def parts(self, node: Syntax) -> list[Syntax]:
        """The named children, with comments set aside."""
        found = []
        for child in node.named_children:
            if child.type != "comment":
                found.append(child)
            elif child.start_byte not in self.lifted_comments:
                self.loose_comments += _comment_lines(child)
        return found

    # Statements

    def with_trailing_comments(self, nodes: Iterable[Syntax]) -> Iterator[tuple[Syntax, int]]:
        """Each node and its last row. With no semicolon, a statement holds the next comments."""
        for node in nodes:
            if node.start_byte in self.lifted_comments:
                continue
            comments: list[Syntax] = []
            last = node
            while parts := last.children:
                count = len(list(takewhile(lambda part: part.type == "comment", reversed(parts))))
                comments[:0], last = parts[len(parts) - count :], parts[-count - 1]
            comments = [c for c in comments if c.start_byte not in self.lifted_comments]
            self.lifted_comments.update(comment.start_byte for comment in comments)
            yield node, last.end_point[0]
            yield from ((comment, comment.end_point[0]) for comment in comments)

    def block(self, nodes: Iterable[Syntax]) -> list[t.Statement]:
        outer_comments = self.loose_comments
        body: list[t.Statement] = []
        above: list[str] = []
        previous_row = None
        for node, last_row in self.with_trailing_comments(nodes):
            row = node.start_point[0]
            if previous_row is not None and row > previous_row + 1:
                above.append("")
            if node.type == "comment":
                is_beside = body and row == previous_row and not above
                (body[-1].beside if is_beside else above).extend(_comment_lines(node))
            else:
                self.loose_comments = []
                if converted := self.statement(node):
                    converted[0].above[:0] = above + self.loose_comments
                    above = []
                body += converted
            previous_row = last_row
        if any(above):
            body.append(t.Remark(self.place(node), above=above))
        self.loose_comments = outer_comments
        return body

    def statement(self, node: Syntax) -> list[t.Statement]:
        at = self.place(node)
        match node.type:
            case "statement_block":
                return self.block(node.named_children)
            case "variable_declaration" | "lexical_declaration":
                return [self.declaration(part) for part in self.parts(node)]
            case "expression_statement":
                [value] = self.parts(node)
                if value.type == "object" and not value.named_child_count:
                    return []  # At the start of a statement, braces are a block.
                if value.type == "object" and re.fullmatch(r"\{\s*\w+\s*\}", _text(value)):
                    value = value.named_children[0]
                return [t.Evaluate(at, self.expression(value))]
            case "return_statement":
                if not self.function_depth:
                    self.refuse(node, "return stands outside any function.")
                values = [self.expression(part) for part in self.parts(node)]
                return [t.Return(at, values[0] if values else t.Undefined(at))]
            case "if_statement":
                test, then, *rest = self.parts(node)
                otherwise = self.block(rest[0].named_children) if rest else None
                return [t.If(at, self.expression(test), self.block([then]), otherwise or [])]
            case "empty_statement" | "debugger_statement" | "hash_bang_line":
                return []
        refused = self.refuse(node)
        if node.type == "function_declaration":  # Its uses need no message of their own.
            return [t.Declare(at, t.Variable(_text(self.parts(node)[0])), refused)]
        return []

    def declaration(self, node: Syntax) -> t.Statement:
        at = self.place(node)
        name, *value = self.parts(node)
        return t.Declare(
            at, self.variable(name), self.expression(value[0]) if value else t.Undefined(at)
        )

    def variable(self, node: Syntax) -> t.Variable:
        if node.type != "identifier":
            self.refuse(node, "patterns and default values are not WebPPL. Write a plain name.")
        elif _text(node) in (*_CONSTANTS, "globalStore", "arguments"):
            self.refuse(node, f"{_text(node)} cannot be declared. Choose another name.")
        return t.Variable(_text(node))

    # Expressions

    def expression(self, node: Syntax) -> t.Node:
        at = self.place(node)
        match node.type:
            case "identifier" | "shorthand_property_identifier":
                name = _text(node)
                return t.Literal(at, _CONSTANTS[name]) if name in _CONSTANTS else t.Name(at, name)
            case "number":
                try:
                    return t.Literal(at, _number(_text(node)))
                except ValueError:
                    return self.refuse(node, "this is not a number that WebPPL can read.")
            case "string":
                return t.Literal(at, _unescape(_text(node)[1:-1]))
            case "true" | "false":
                return t.Literal(at, node.type == "true")
            case "undefined":
                return t.Undefined(at)
            case "null":
                return t.Null(at)
            case "template_string":
                return self.template(node)
            case "array":
                return t.Array(at, self.items(node))
            case "object":
                return t.Object(at, self.items(node))
            case "function_expression" | "arrow_function" | "method_definition":
                return self.function(node)
            case "parenthesized_expression":
                return self.expression(self.parts(node)[0])
            case "ternary_expression":
                return t.Conditional(at, *map(self.expression, self.parts(node)))
            case "member_expression" | "subscript_expression":
                return self.member(node)
            case "call_expression":
                return self.call(node)
            case "unary_expression" | "binary_expression":
                return self.operation(node)
            case "assignment_expression" | "augmented_assignment_expression":
                return self.assignment(node)
        return self.refuse(node)

    def template(self, node: Syntax) -> t.Node:
        at = self.place(node)
        pieces = [
            self.expression(self.parts(part)[0])
            if part.type == "template_substitution"
            else t.Literal(at, _unescape(_text(part)))
            for part in node.named_children
        ]
        starts_with_text = pieces and node.named_children[0].type != "template_substitution"
        text = pieces.pop(0) if starts_with_text else t.Literal(at, "")
        if len(pieces) > MAX_DEPTH:
            return self.refuse(node, f"this template has more than {MAX_DEPTH} parts.")
        for piece in pieces:
            text = t.Binary(at, "+", text, piece)
        return text

    def items(self, node: Syntax) -> list[t.Item]:
        items: list[t.Item] = []
        above: list[str] = []
        previous_row, separated = -1, True
        for child in node.children[1:-1]:
            if child.type == "comment":
                is_beside = items and child.start_point[0] == previous_row
                (items[-1].beside if is_beside else above).extend(_comment_lines(child))
            elif child.type == ",":
                if separated:
                    self.refuse(child, "a value is missing before this comma.")
                separated = True
            else:
                at = self.place(child)
                key, value = self.field(child) if node.type == "object" else ("", child)
                items.append(t.Item(at, self.expression(value), key, above))
                above, previous_row, separated = [], child.end_point[0], False
        (items[-1].beside if items else self.loose_comments).extend(above)
        return items

    def field(self, node: Syntax) -> tuple[str, Syntax]:
        if node.type not in ("pair", "method_definition"):
            return _text(node), node
        key, *rest = self.parts(node) if node.type == "pair" else [node.named_children[0], node]
        if key.type == "property_identifier":
            return _text(key), rest[0]
        value = getattr(self.expression(key), "value", "")
        return value if isinstance(value, str) else number_text(value), rest[0]

    def function(self, node: Syntax) -> t.Node:
        if any(child.type in ("async", "*", "get", "set") for child in node.children):
            return self.refuse(node, "getters, generators and async functions are not WebPPL.")
        at = self.place(node)
        *head, body = self.parts(node)
        names = self.parts(head[-1]) if head[-1].type == "formal_parameters" else head
        function = t.Function(at, [self.variable(name) for name in names], [])
        self.function_depth += 1
        if self.function_depth > MAX_FUNCTIONS:
            message = f"functions are nested deeper than the limit of {MAX_FUNCTIONS}."
            raise refusal([Problem(at, message)])
        if body.type == "statement_block":
            function.body = self.block(body.named_children)
        else:
            function.body = [t.Evaluate(at, self.expression(body))]
        self.function_depth -= 1
        return_last_value(function.body)
        return function

    def member(self, node: Syntax) -> t.Node:
        target, *optional, key = self.parts(node)
        if optional:
            return self.refuse(node, "?. is not WebPPL. Test for undefined first.")
        computed = node.type == "subscript_expression"
        at = self.place(key)
        name = self.expression(key) if computed else t.Literal(at, _text(key))
        return t.Member(at, self.expression(target), name, computed)

    def call(self, node: Syntax) -> t.Node:
        callee, *optional, listed = self.parts(node)
        if optional or listed.type != "arguments":
            return self.refuse(node, "this form of call is not WebPPL.")
        at = self.place(listed)
        function = self.expression(callee)
        arguments = [self.expression(argument) for argument in self.parts(listed)]
        code = getattr(arguments[0], "value", None) if arguments else None
        if t.free_path(function) == "webpplEval" and isinstance(code, str) and not self.within:
            body = _Converter(self.source, self.problems, within=at).program(code)
            return_last_value(body)
            return t.Call(at, t.Function(at, [], body), [])
        return t.Call(at, function, arguments)

    def operator(self, node: Syntax) -> str:
        token = node.child_by_field_name("operator")
        return token.type if token else "="

    def operation(self, node: Syntax) -> t.Node:
        at, operator = self.place(node), self.operator(node)
        operands = [self.expression(part) for part in self.parts(node)]
        if len(operands) == 1 and operator != "delete":
            value = operands[0].value if isinstance(operands[0], t.Literal) else None
            if operator == "-" and type(value) in (int, float):
                return t.Literal(at, -value or -0.0)  # type: ignore[operator]
            return t.Unary(at, operator, operands[0])
        if operator in ("&&", "||"):
            return t.Logical(at, operator, *operands)
        if operator in _OPERATORS:
            return t.Binary(at, operator, *operands)
        hint = {"**": "Math.pow", "??": "||", "delete": "_.omit"}.get(operator, "_.isArray")
        return self.refuse(node, f"the operator {operator} is not supported. Use {hint}.")

    def assignment(self, node: Syntax) -> t.Node:
        at, operator = self.place(node), self.operator(node)[:-1]
        left, right = self.parts(node)
        target = self.expression(left) if left.type.endswith("_expression") else None
        is_store = isinstance(target, t.Member) and t.free_path(target.target) == "globalStore"
        value = self.expression(right)
        if not is_store or operator not in {"", *_OPERATORS}:
            return self.refuse(node, _ASSIGNMENT)
        assert isinstance(target, t.Member)
        if operator:
            if any(isinstance(part, t.Call) for part in t.walk(target.key)):
                return self.refuse(node, "give this key a name with var before updating it.")
            value = t.Binary(at, operator, self.expression(left), value)
        return t.Store(at, target.key, value)
