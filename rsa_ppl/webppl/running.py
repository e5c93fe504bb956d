"""Run a translation, and tell its errors in terms of the WebPPL that it came from."""

from __future__ import annotations

import itertools
import linecache
import os
import re
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import rsa_ppl
from rsa_ppl.core.errors import ModelError, context_of
from rsa_ppl.core.query import deep_recursion
from rsa_ppl.webppl.runtime.coercion import from_python
from rsa_ppl.webppl.runtime.host import Host, hosted_by
from rsa_ppl.webppl.source import Place, Source, WebPPLError, printable
from rsa_ppl.webppl.translation import Translation, translate

MAX_CALL_DEPTH = 12_000
_CALLERS_SHOWN = 5

_serial = itertools.count(1)


class Program(ModuleType):
    """A loaded program. Its top-level variables go by their WebPPL and their Python names."""

    __slots__ = ("_python_names",)
    _python_names: dict[str, str]

    def __getattr__(self, name: str) -> Any:
        python = self._python_names.get(name)
        if python not in vars(self):
            raise AttributeError(f"The program has no {name!r}. It has: {', '.join(dir(self))}.")
        return vars(self)[python]

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[self._python_names.get(name, name)] = value

    def __dir__(self) -> list[str]:
        return sorted(set(self._python_names.values()))


def run_files(
    paths: Sequence[Path],
    *,
    as_json: bool = False,
    values: Mapping[str, Any] | None = None,
    plots: Path | None = None,
    seed: int | None = None,
) -> None:
    """Run the program that these files make up, and print what it shows."""
    if seed is not None:
        rsa_ppl.seed(seed)
    _execute(paths, Host(from_python(dict(values or {})), as_json=as_json, plots=plots))


def load_webppl(*paths: str | os.PathLike[str], **values: Any) -> Program:
    """Load a WebPPL program, and return a module with its agents and its data.

    Several files are one program. Each keyword replaces the top-level `var` of its name, or defines
    a name that the program leaves open. Statements that only print are skipped.
    """
    return _execute([Path(path) for path in paths], Host(from_python(values), is_quiet=True))


def _execute(paths: Sequence[Path], host: Host) -> Program:
    host.folders = tuple(Path(path).parent for path in paths)
    sources = [Source.read(Path(path)) for path in paths]
    translation = translate(sources, host.values, as_library=host.is_quiet)
    file = f"<{printable(Path(paths[-1]).name)} as Python #{next(_serial)}>"
    lines = _annotated(translation)
    # The parallel enumerator and tracebacks both read a function's text from here.
    linecache.cache[file] = (len(translation.text), None, lines, file)
    program = Program("webppl_program" if host.is_quiet else "__main__")
    object.__setattr__(program, "_python_names", translation.top_level)
    with hosted_by(host), deep_recursion(MAX_CALL_DEPTH):
        try:
            exec(compile("".join(lines), file, "exec"), vars(program))
        except BrokenPipeError:
            raise
        except Exception as error:
            message = _report(error, translation, file)
        else:
            return program
    raise WebPPLError(message)


def _annotated(translation: Translation) -> list[str]:
    """The lines of the Python, each statement with its WebPPL line in a comment."""
    places = {span.start[0]: translation.origins[span.origin] for span in translation.spans}
    return [
        f"{line}  # {printable(str(places[number]))}\n" if number in places else f"{line}\n"
        for number, line in enumerate(translation.text.split("\n"), start=1)
    ]


def _report(error: Exception, translation: Translation, file: str) -> str:
    def place_of_line(match: re.Match[str]) -> str:
        place = translation.place_of((int(match[1]), 0), (int(match[1]), sys.maxsize))
        return f"{place}" + (f": {place.excerpt()}" if place and match[2] else "")

    python_line = re.compile(re.escape(file) + r", line (\d+)(:.*)?")
    frames = traceback.extract_tb(error.__traceback__, limit=-200)
    found = (
        translation.place_of((f.lineno or 0, f.colno or 0), (f.end_lineno or 0, f.end_colno or 0))
        for f in reversed(frames)
        if f.filename == file
    )
    places: list[Place] = list(dict.fromkeys(filter(None, found)))
    lines = [python_line.sub(place_of_line, _cause(error))]
    if places:
        lines = [f"{places[0]}: {lines[0]}", f"    {places[0].excerpt()}"]
    lines += [f"  called from {at}: {at.excerpt()}" for at in places[1 : 1 + _CALLERS_SHOWN]]
    return "\n".join(lines + [line for line in context_of(error) if line.startswith("  in ")][:2])


def _cause(error: Exception) -> str:
    text = str(error.args[0]) if error.args else type(error).__name__
    if isinstance(error, ModelError):
        return text
    if isinstance(error, RecursionError):
        return f"The recursion is endless, or deeper than the limit of {MAX_CALL_DEPTH:,} calls."
    if isinstance(error, KeyError):
        return f"There is no field {text!r}, and undefined cannot be used here."
    if isinstance(error, IndexError):
        return "The index is past the end, and undefined cannot be used here."
    if "NoneType" in text or "'Null'" in text:
        return f"A value here is undefined or null ({text})."
    if text.endswith("object is not callable"):
        return f"What is called here is not a function ({text})."
    return f"{type(error).__name__}: {error}"
