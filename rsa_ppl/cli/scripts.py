"""Runs a user's Python file as Python would, but keeps its names and its last value."""

import ast
import linecache
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

DEFAULT_QUERY = "default_query"


class Script:
    """A Python file. Creating one checks its syntax and runs nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()  # The file may change the working directory.
        linecache.checkcache(str(self.path))
        self.tree = ast.parse(path.read_bytes(), str(self.path))
        self.last_value: Any = None
        self.printed = False

    def has_default_query(self) -> bool:
        """Whether the file defines one itself, rather than importing one to use."""
        nodes = list(ast.walk(self.tree))
        assigned = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        return DEFAULT_QUERY in assigned + [n.name for n in nodes if isinstance(n, ast.FunctionDef)]

    def only_defines(self) -> bool:
        """Whether the top level holds nothing that could be there for its effect."""
        effects = (ast.Expr, ast.For, ast.While, ast.With, ast.If, ast.Try)
        statements = self.tree.body[ast.get_docstring(self.tree) is not None :]
        return not any(isinstance(statement, effects) for statement in statements)

    @property
    def last_line(self) -> str:
        return ast.unparse(self.tree.body[-1])

    @contextmanager
    def running(self, *, as_main: bool) -> Iterator[ModuleType]:
        """Runs the file. Until the block ends, it can be imported and can import its neighbours."""
        name = "__main__" if as_main else self.path.stem
        if not as_main and name in sys.modules:  # The user's random.py must not replace Python's.
            name = f"{name}_model"
        module = ModuleType(name)
        module.__file__ = str(self.path)
        previous, argv, path = sys.modules.get(name), sys.argv, sys.path
        sys.modules[name], sys.argv = module, [str(self.path)]
        sys.path = [str(self.path.resolve().parent), *path]
        try:
            self._execute(module)
            yield module
        finally:
            sys.argv, sys.path = argv, path
            del sys.modules[name]
            if previous is not None:
                sys.modules[name] = previous

    def _execute(self, module: ModuleType) -> None:
        body, file = list(self.tree.body), str(self.path)
        last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
        output = _Watched(sys.stdout)
        with redirect_stdout(output):
            exec(compile(ast.Module(body, []), file, "exec"), vars(module))
            if isinstance(last, ast.Expr):
                self.last_value = eval(
                    compile(ast.Expression(last.value), file, "eval"), vars(module)
                )
        self.printed = output.written


class _Watched:
    """A stream that knows whether anything was written to it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self.written = stream, False

    def write(self, text: str) -> int:
        self.written |= bool(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
