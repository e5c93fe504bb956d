"""The command's options."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_EXAMPLES = """\
examples:
  rsa-ppl run polite_irony
  rsa-ppl run polite_irony --set utterance=good --set alpha=5 --plots plots
  rsa-ppl run vanilla_rsa --agent speaker1 --set obj=blue_circle --json
  rsa-ppl run my_model.py
  rsa-ppl run my_model.wppl
"""


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    argv = sys.argv[1:] if argv is None else argv
    style: dict[str, Any] = {
        "epilog": _EXAMPLES,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }
    parser = argparse.ArgumentParser(
        "rsa-ppl", description="Run Rational Speech Act models, in Python or WebPPL.", **style
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")

    def command(name: str, purpose: str, **options: Any) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, **options)

    command("list", "list the models that come with rsa-ppl")
    show = command("show", "describe a model: its source, agents and parameters")
    show.add_argument("model", metavar="MODEL", help="a name from `rsa-ppl list`, or FILE.py")
    _add_run_options(command("run", "run a model and print its results", **style))
    translate = command("translate", "translate a WebPPL program into Python")
    translate.add_argument(
        "files", metavar="FILE.wppl", nargs="+", type=Path, help="several files are one program"
    )
    translate.add_argument("-o", "--output", metavar="OUT.py", type=Path, help="write to a file")
    translate.add_argument("--force", action="store_true", help="overwrite OUT.py if it exists")
    return parser.parse_args(argv or ["--help"])


def _add_run_options(run: argparse.ArgumentParser) -> None:
    run.add_argument(
        "models",
        metavar="MODEL",
        nargs="+",
        help="a name from `rsa-ppl list`, FILE.py, or the FILE.wppl files of one program",
    )
    run.add_argument("-a", "--agent", metavar="NAME", help="query this agent, not the default one")
    run.add_argument(
        "-s",
        "--set",
        dest="settings",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        type=_setting,
        help="set an argument or parameter, as in alpha=5 or 'prior=[2, 1]'; may be repeated",
    )
    run.add_argument("--outcomes", action="store_true", help="list outcomes after the summary")
    run.add_argument("--json", action="store_true", help="print JSON instead of tables")
    run.add_argument("--plots", metavar="FOLDER", type=Path, help="save plots there, as PNG files")
    run.add_argument("--seed", metavar="N", type=_seed, help="make random draws repeatable")
    run.add_argument("--traceback", action="store_true", help="show Python's traceback on an error")


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, as in alpha=5, not {text!r}")
    return name.strip(), value.strip()


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


class _Version(argparse.Action):
    """Like argparse's own, but looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"rsa-ppl {version('rsa-ppl')}")
        parser.exit()
