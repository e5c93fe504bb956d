"""What a running program is given by whoever runs it: values, data files, and where to print."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rsa_ppl.core.errors import ModelError
from rsa_ppl.webppl.runtime.coercion import DECIMAL, from_python, number, parse_json, string


@dataclass
class Host:
    values: dict[str, Any] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()  # Those of the program's files.
    as_json: bool = False
    is_quiet: bool = False
    plots: Path | None = None


_host: ContextVar[Host] = ContextVar("host")


def current() -> Host:
    return _host.get(Host())


@contextmanager
def hosted_by(host: Host) -> Iterator[None]:
    token = _host.set(host)
    try:
        yield
    finally:
        _host.reset(token)


def given(name: str) -> Any:
    return current().values[name]


def argv() -> dict[str, Any]:
    """The values passed in or, for a translation run as a script, its `--name value` options."""
    if _host.get(None) is not None:
        return dict(current().values)
    words = [part for word in sys.argv[1:] for part in word.split("=", 1)]
    pairs = [(name[2:], text) for name, text in itertools.pairwise(words) if name.startswith("--")]
    return {name: number(text) if DECIMAL.fullmatch(text) else text for name, text in pairs}


def _data_file(name: Any, suffixes: tuple[str, ...]) -> Path:
    """A program may read data under the working folder or its own, and nothing else."""
    folders = [folder.resolve() for folder in (Path.cwd(), *current().folders)]
    candidates = [(folder / string(name)).resolve() for folder in folders]
    allowed = [
        path
        for path in candidates
        if path.suffix.lower() in suffixes and any(map(path.is_relative_to, folders))
    ]
    if not allowed:
        raise ModelError(
            f"{name!r} is not a {' or '.join(suffixes)} file under the working folder or the "
            "program's folder. Run the command in a folder that contains the data."
        )
    found = next((path for path in allowed if path.is_file()), None)
    if found is None:
        raise ModelError(f"There is no file {name!r} in the working folder or the program's.")
    return found


def read_json(name: Any) -> Any:
    return parse_json(_data_file(name, (".json",)).read_text("utf-8-sig"))


def read_csv(name: Any) -> list[dict[str, Any]]:
    """An object for each row, with the columns as its fields."""
    from rsa_ppl.fitting.reading import read_table

    return from_python(read_table(_data_file(name, (".csv", ".tsv"))))
