"""The models that come with the package, found and described without importing any."""

import ast
from importlib import import_module
from pathlib import Path
from types import ModuleType

models = import_module("rsa_ppl.models")


def model_files() -> dict[str, Path]:
    paths = sorted(path for folder in models.__path__ for path in Path(folder).glob("[!_]*.py"))
    return {path.stem: path for path in paths}


def first_line(path: Path) -> str:
    return (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]


def imported(name: str) -> ModuleType:
    return import_module(f"{models.__name__}.{name}")
