"""`rsa-ppl run` for a model in Python: from the library, or the user's own file."""

import sys
from argparse import Namespace
from contextlib import ExitStack, redirect_stdout
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from rsa_ppl import Infer, seed
from rsa_ppl.cli import output, queries
from rsa_ppl.cli.library import imported
from rsa_ppl.cli.scripts import Script
from rsa_ppl.core.distribution import Finite
from rsa_ppl.core.errors import ModelError, show_call


class Result(NamedTuple):
    name: str
    value: Any
    arguments: dict[str, Any] | None = None
    """Those of the call that gave the value, or None for a value that the file computed."""

    @property
    def heading(self) -> str:
        return self.name if self.arguments is None else show_call(self.name, (), self.arguments)


def run_python(stem: str, script: Script | None, options: Namespace) -> None:
    """Runs `script`, or the library's model named `stem`, and reports what it gives."""
    if options.seed is not None:
        seed(options.seed)
    with ExitStack() as stack:
        figures: list[Any] = []
        if options.plots:
            from rsa_ppl.report.plots.figures import recording

            figures = stack.enter_context(recording())
        if options.json:  # What the model prints must not spoil the JSON.
            stack.enter_context(redirect_stdout(sys.stderr))
        asked = options.agent is not None or bool(options.settings)
        if script is None:
            results = [_ask(imported(stem), options)]
        elif asked or script.has_default_query():
            results = [_ask(stack.enter_context(script.running(as_main=False)), options)]
        else:
            module = stack.enter_context(script.running(as_main=True))
            results = _left_by(script, module, options, drew=bool(figures))
    texts = [_text(result, options) for result in results]
    if texts:
        print(("\n" if options.json else "\n\n").join(texts))
    if options.plots:
        _save_plots(stem, figures, results, options.plots)


def _ask(module: ModuleType, options: Namespace) -> Result:
    return _answer(module, queries.choose(module, options.agent, dict(options.settings)))


def _answer(module: ModuleType, query: queries.Query) -> Result:
    call, default = partial(query.agent, **query.arguments), queries.default_of(module)
    if query.name in queries.agents_of(module) or (default and query.agent is default.agent):
        return Result(query.name, call(), query.arguments)
    # Any other function may draw, and is then a model: one random run of it would mislead.
    dist = Infer(call)
    values = dist.support()
    return Result(query.name, dist if len(values) > 1 else values[0], query.arguments)


def _left_by(script: Script, module: ModuleType, options: Namespace, drew: bool) -> list[Result]:
    """What a plain script has to show: its last value, or else its distributions or last agent."""
    last = script.last_value
    if output.can_be_drawn(last):
        return [Result(script.last_line, last)]
    if options.plots and drew and not options.json:
        return []
    if script.printed and not options.json and not options.plots:
        return []
    if isinstance(last, (float, list, tuple, dict)):
        return [Result(script.last_line, last)]
    found = [Result(name, v) for name, v in vars(module).items() if isinstance(v, Finite)]
    if found:
        return found
    try:
        query = queries.choose(module, None, {})
    except ModelError as error:
        if options.json or options.plots or script.only_defines():
            raise
        _notice(f"{script.path} ran and printed nothing. {error}")  # It may have saved a file.
        return []
    return [_answer(module, query)]


def _text(result: Result, options: Namespace) -> str:
    if options.json:
        return output.as_json(result.name, result.arguments or {}, result.value)
    return f"{result.heading}\n{output.as_text(result.value, options.outcomes)}"


def _save_plots(stem: str, figures: list[Any], results: list[Result], folder: Path) -> None:
    from rsa_ppl import viz
    from rsa_ppl.report.plots.figures import save_new

    drawn = [viz(r.value, title=r.heading) for r in results if output.can_be_drawn(r.value)]
    for figure in [*figures, *drawn]:
        _notice(f"saved {save_new(figure, folder, stem)}")
    if not figures and not drawn:
        _notice("saved no plot, since the result is not a distribution or a table")


def _notice(text: str) -> None:
    print(f"rsa-ppl: {text}", file=sys.stderr)
