"""The text of WebPPL files, places in it, and the error that refuses a program."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rsa_ppl.core.errors import ModelError

MAX_BYTES = 2_000_000
MAX_PROBLEMS = 200
EXCERPT_WIDTH = 120


class WebPPLError(ModelError):
    """A WebPPL program cannot be translated, or failed as it ran."""


@dataclass(eq=False)
class Source:
    name: str
    text: str

    @classmethod
    def read(cls, path: Path) -> Source:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise WebPPLError(f"Cannot read {path}: {error.strerror}.") from None
        if len(data) > MAX_BYTES:
            raise WebPPLError(
                f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB. "
                "Keep data in a file of its own, and read it with json.read or csv.read."
            )
        try:
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise WebPPLError(
                f"{path}:{line}: this is not UTF-8. Save the file as UTF-8."
            ) from None
        if not text.strip():
            raise WebPPLError(f"{path} is empty.")
        return cls(str(path), re.sub("\r\n?", "\n", text))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


class Place(NamedTuple):
    source: Source
    line: int

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}"

    def excerpt(self) -> str:
        text = printable(self.source.lines[self.line - 1].strip()[: EXCERPT_WIDTH + 1])
        return text if len(text) <= EXCERPT_WIDTH else text[:EXCERPT_WIDTH] + "..."


class Problem(NamedTuple):
    at: Place
    message: str


def printable(text: str) -> str:
    """Blank whatever could end a line or steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def refusal(problems: Iterable[Problem]) -> WebPPLError:
    found = sorted(dict.fromkeys(problems), key=lambda p: (p.at.source.name, p.at.line))
    lines = [f"{at}: {message}\n    {at.excerpt()}" for at, message in found[:MAX_PROBLEMS]]
    if len(found) >= MAX_PROBLEMS:
        lines.append("There may be more.")
    return WebPPLError("\n".join(["This WebPPL program cannot be translated.", *lines]))
