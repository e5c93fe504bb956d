"""Write a whole Python module: its imports, its definitions, and what it shows when it is run."""

from __future__ import annotations

import ast
import itertools
import re
from pathlib import Path

from rsa_ppl.webppl.catalog import RUNTIME_NAMES
from rsa_ppl.webppl.emit import code as c
from rsa_ppl.webppl.emit.writer import Writer, indented
from rsa_ppl.webppl.syntax import tree as t


def write_module(w: Writer, file_names: list[str], *, with_output: bool) -> str:
    """The module's text, with the marks that say which WebPPL line each part comes from."""
    body = w.program.body
    shown = {statement for statement in body if _only_shows(w, statement)}
    if with_output:
        shown.update(body[_start_of_script(body, shown) :])
    lines: list[str] = []
    for is_shown, group in itertools.groupby(body, key=shown.__contains__):
        if not is_shown:
            lines += w.block(list(group))
        elif with_output:
            lines += ["", 'if __name__ == "__main__":', *indented(w.block(list(group))), ""]
    names = re.sub(r"[^\w .,+-]", "_", ", ".join(Path(name).name for name in file_names))
    return "\n".join([f'"""Translated from {names}."""', "", *_preamble(w, lines), "", *lines, ""])


def _only_shows(w: Writer, statement: t.Statement) -> bool:
    if isinstance(statement, t.Declare | t.Remark):
        return False
    below = list(t.walk(statement, into_functions=False))
    if any(isinstance(node, t.Store) for node in t.walk(statement)):
        return False
    return "prints" in w.flow.effects_in(statement) or any(isinstance(n, t.Return) for n in below)


def _start_of_script(body: list[t.Statement], shown: set[t.Statement]) -> int:
    """Where the final stretch begins that only works out and shows results."""
    start = len(body)
    for index in reversed(range(len(body))):
        statement = body[index]
        if isinstance(statement, t.Declare):
            value = statement.value
            if isinstance(value, t.Call) and t.free_path(value.callee) in (
                "cache",
                "dp.cache",
                "mem",
            ):
                break
            if (
                isinstance(value, t.Function)
                or statement.variable.first_read < statement.variable.declared
            ):
                break
        if statement in shown:
            start = index
    return start


def _preamble(w: Writer, lines: list[str]) -> list[str]:
    tree = ast.parse(c.unmarked("\n".join(lines)))
    used = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name)} & w.names.reserved
    preamble = ["import math", ""] if "math" in used else []
    if "global_store" in used:
        used.add("wp")
    if w.imports:
        preamble.append(f"from rsa_ppl import {', '.join(sorted(w.imports))}")
    if helpers := sorted(used.intersection(RUNTIME_NAMES)):
        preamble.append(f"from rsa_ppl.webppl import {', '.join(helpers)}")
    return (
        preamble + ["", "global_store = wp.GlobalStore()"] if "global_store" in used else preamble
    )
