"""Finds a function's syntax tree, and proves that it is the code that Python runs.

The text may have been edited since, or hold two lambdas on a line. So it is compiled again, and
used only if that gives the very same code.
"""

import __future__

import ast
import linecache
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType

Definition = ast.FunctionDef | ast.Lambda

_FUTURE_FLAGS = __future__.annotations.compiler_flag
_STARTS_A_STATEMENT = re.compile(r"[^\s#)\]}]").match
_MOST_REMEMBERED = 4096

_definitions: dict[CodeType, Definition | None] = {}


def definition_of(function: FunctionType) -> Definition | None:
    code = function.__code__
    if code not in _definitions:
        if len(_definitions) > _MOST_REMEMBERED:
            _definitions.clear()
        _definitions[code] = next(_verified(function), None)
    return _definitions[code]


def _verified(function: FunctionType) -> Iterator[Definition]:
    code = function.__code__
    for text in _candidate_texts(function):
        compiled = _compiled(text, code.co_flags & _FUTURE_FLAGS)
        if compiled and code in compiled[1]:
            matches = _definitions_at(compiled[0], code.co_firstlineno)
            yield from reversed([node for node in matches if _is_source_of(node, code)])


def _candidate_texts(function: FunctionType) -> Iterator[str]:
    code, variables = function.__code__, function.__globals__
    lines = linecache.getlines(code.co_filename, variables)
    if code.co_firstlineno > len(lines):
        return
    start, end = code.co_firstlineno - 1, code.co_firstlineno
    while start and (not _STARTS_A_STATEMENT(lines[start]) or lines[start - 1].startswith("@")):
        start -= 1
    while end < len(lines) and (not _STARTS_A_STATEMENT(lines[end]) or lines[end - 1][:1] == "@"):
        end += 1
    # The top-level statement alone is quickest. A call on an imported name compiles differently,
    # except in a notebook, which compiles each statement by itself.
    statement = "\n" * start + "".join(lines[start:end]) + "\n"
    modules = [name for name, value in variables.items() if type(value) is ModuleType]
    yield statement + "".join(f"import {name}\n" for name in modules if name.isidentifier())
    yield "".join(lines)
    yield statement


@lru_cache(maxsize=64)
def _compiled(text: str, flags: int) -> tuple[ast.Module, set[CodeType]] | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python gave them when it first compiled the text.
            code = compile(text, "", "exec", flags, dont_inherit=True)
            return ast.parse(text), set(_nested_codes(code))
    except (SyntaxError, ValueError):
        return None


def _nested_codes(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield constant
            yield from _nested_codes(constant)


def _first_line(node: ast.AST) -> int:
    return (getattr(node, "decorator_list", None) or [node])[0].lineno  # type: ignore


def _definitions_at(node: ast.AST, line: int) -> Iterator[Definition]:
    """The definitions that start on `line`, outer ones first."""
    for child in ast.iter_child_nodes(node):
        if not hasattr(child, "lineno") or _first_line(child) <= line <= child.end_lineno:  # type: ignore
            if isinstance(child, Definition) and _first_line(child) == line:
                yield child
            yield from _definitions_at(child, line)


def _is_source_of(node: Definition, code: CodeType) -> bool:
    if _first_line(node) != code.co_firstlineno:
        return False
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name
    if code.co_name != "<lambda>" or _parameters(node) != {*code.co_varnames[: _arity(code)]}:
        return False
    # A lambda's instructions lie within its body.
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [
        ((line, column), (last_line, last_column))
        for line, last_line, column, last_column in code.co_positions()
        if line and last_column
    ]
    if not spans:  # Python 3.12 gives no position to a constant that is returned at once.
        is_constant = not any(isinstance(n, (ast.Name, ast.Lambda)) for n in ast.walk(body))
        folded = is_constant and compile(ast.Expression(body), "", "eval").co_consts[-1:]
        return repr(folded) == repr(code.co_consts[-1:])
    inside = all(start <= first and last <= end for first, last in spans)  # type: ignore
    return inside and (type(body) is not ast.Lambda or (start, end) in spans)


def _parameters(node: ast.Lambda) -> set[str]:
    return {name.arg for name in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)}


def _arity(code: CodeType) -> int:
    return code.co_argcount + code.co_kwonlyargcount


def code_of(node: Definition, outer: CodeType) -> CodeType | None:
    """The code of a definition inside the function whose code is `outer`."""
    if not hasattr(node, "code"):
        matches = [code for code in _nested_codes(outer) if _is_source_of(node, code)]
        node.code = matches[0] if matches else None  # type: ignore[union-attr]
    return node.code  # type: ignore[union-attr]
