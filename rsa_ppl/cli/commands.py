"""What each subcommand does."""

import errno
import inspect
import os
import sys
from argparse import Namespace
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from rsa_ppl.cli import library, queries
from rsa_ppl.cli.scripts import Script
from rsa_ppl.cli.settings import read_value
from rsa_ppl.core.errors import ModelError, unknown

_WEBPPL_SUFFIXES = (".wppl", ".webppl", ".js")


def list_models(options: Namespace) -> None:
    files = library.model_files()
    width = max(map(len, files))
    for name, path in files.items():
        print(f"{name:{width}}  {library.first_line(path)}")


def show(options: Namespace) -> None:
    script = _script(options.model)
    with ExitStack() as stack:
        with redirect_stdout(sys.stderr):
            module = (
                stack.enter_context(script.running(as_main=False))
                if script
                else library.imported(options.model)
            )
        default = queries.default_of(module)
        agents = [queries.describe_agent(*pair) for pair in queries.agents_of(module).items()]
    parts = [inspect.cleandoc(module.__doc__ or ""), *agents]
    parts += [f"Default query: {default}" if default else "", f"Source: {module.__file__}"]
    print("\n\n".join(filter(None, parts)))


def run(options: Namespace) -> None:
    if options.plots and options.plots.exists() and not options.plots.is_dir():
        raise ModelError(f"--plots takes a folder, and {options.plots} is a file.")
    if all(map(_is_webppl, options.models)):
        _run_webppl(options)
        return
    if len(options.models) > 1:
        raise ModelError(
            f"Expected one model, not {' and '.join(options.models)}. Only .wppl files run "
            "together; to choose the query, use --agent NAME and --set NAME=VALUE."
        )
    script = _script(options.models[0])
    from rsa_ppl.cli.running import run_python

    run_python(Path(options.models[0]).stem, script, options)


def _run_webppl(options: Namespace) -> None:
    if options.agent is not None or options.outcomes:
        raise ModelError("A WebPPL program chooses what to print: drop --agent and --outcomes.")
    values = {name: read_value(name, text) for name, text in options.settings}
    paths = [_existing(Path(model)) for model in options.models]
    from rsa_ppl.webppl import run_files

    run_files(paths, as_json=options.json, values=values, plots=options.plots, seed=options.seed)


def translate(options: Namespace) -> None:
    paths, target = [_existing(path) for path in options.files], options.output
    if target and target.exists():
        if any(map(target.samefile, paths)):
            raise ModelError(f"{target} is the program itself. Name another file for the Python.")
        if not options.force:
            raise ModelError(f"{target} exists. Name another file, or add --force to overwrite it.")
    from rsa_ppl.webppl import translate_files

    # Python reads source as UTF-8, whatever the encoding of the terminal or the locale.
    source = translate_files(paths).encode()
    if target is None:
        sys.stdout.buffer.write(source)
    else:
        with target.open("wb" if options.force else "xb") as file:
            file.write(source)


def _is_webppl(model: str) -> bool:
    return Path(model).suffix.lower() in _WEBPPL_SUFFIXES


def _script(model: str) -> Script | None:
    """The Python file that `model` names, or None if it names a model of the library."""
    path, names = Path(model), library.model_files()
    if model in names:
        return None
    if not path.suffix and path.name == model and not path.exists():
        raise unknown("model", model, names)
    if _existing(path).suffix.lower() != ".py":
        raise ModelError(
            f"{model} is not a Python file. A Python model ends in .py; a WebPPL program ends in "
            ".wppl, and can be run or translated."
        )
    return Script(path)


def _existing(path: Path) -> Path:
    if not path.exists() or path.is_dir():
        code = errno.EISDIR if path.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(path))
    return path


COMMANDS = {"list": list_models, "show": show, "run": run, "translate": translate}
