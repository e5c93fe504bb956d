import json
import math
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from rsa_ppl.cli import main
from rsa_ppl.cli.settings import read_value
from rsa_ppl.core.errors import ModelError

AGENTS = """\
from functools import partial
from rsa_ppl import Infer, cache, condition, flip, table, uniform_draw, viz

@cache
def coin(p=0.25):
    return Infer(lambda: flip(p))

@cache
def listener(word, *, top=3):
    def model():
        n = uniform_draw(range(top + 1))
        condition({"some": n > 0, "none": n == 0}[word])
        return n
    return Infer(model)
"""
WITH_DEFAULT = AGENTS + 'default_query = partial(listener, "some")\n'
WEBPPL = "Infer({model: function() { return flip(0.25) }})\n"


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, after writing `source` to mine.py."""
    monkeypatch.chdir(tmp_path)

    def run(*argv, source=None):
        if source is not None:
            Path("mine.py").write_text(source, encoding="utf-8")
        try:
            status = main(argv)
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


def means(run):
    assert run.status == 0, run.err
    return {name: row["mean"] for name, row in json.loads(run.out)["summary"].items()}


def row(run, name):
    assert run.status == 0, run.err
    return next(line.split()[1] for line in run.out.splitlines() if line.startswith(name + " "))


def test_list_gives_a_name_and_a_description_a_line(cli):
    lines = dict(line.split(maxsplit=1) for line in cli("list").out.splitlines())
    assert lines["polite_irony"].startswith("Polite irony")
    assert "vanilla_rsa" in lines
    assert "__init__" not in lines


@pytest.mark.parametrize("argv", [["--help"], ["list"], ["--version"], ["run", "nonesuch"]])
def test_quick_answers_load_no_library(argv):
    command = [sys.executable, "-X", "importtime", "-m", "rsa_ppl.cli", *argv]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "argparse" in imports
    assert "jax" not in imports
    assert "numpy" not in imports


def test_show_lists_agents_and_parameters(cli):
    out = cli("show", "polite_irony").out
    assert "speaker1(state, qud, phi)\n    alpha = 10.0" in out
    assert "Default query: pragmatic_listener(utterance='amazing')" in out
    assert "meaning(" not in out


def test_polite_irony_shows_webppls_expectations(cli):
    run = cli("run", "polite_irony")
    assert run.out.startswith("pragmatic_listener(utterance='amazing')\n")
    assert (row(run, "state.quality"), row(run, "phi"), run.err) == ("3.2235", "0.3923", "")
    assert not list(Path().iterdir())


def test_another_agent_with_settings_as_json(cli):
    settings = ["--set", "obj=blue_circle", "--set", "alpha=2", "--set", "cost_adjectives=0"]
    record = json.loads(cli("run", "vanilla_rsa", "--agent", "speaker1", *settings, "--json").out)
    assert record["query"] == "speaker1"
    assert record["arguments"] == {"obj": "blue_circle", "alpha": 2, "cost_adjectives": 0}
    chances = {entry["value"]: entry["probability"] for entry in record["distribution"]}
    assert chances == pytest.approx({"blue": 0.2, "circle": 0.8})
    assert record["log_evidence"] == pytest.approx(math.log(1.25 / 4))


def test_another_agent_inherits_the_default_utterance(cli):
    run = cli("run", "vanilla_rsa", "-a", "literal_listener", "--json")
    assert means(run) == pytest.approx({"value[blue_circle]": 0.5, "value[blue_square]": 0.5})


def test_plots_are_saved_and_never_overwritten(cli):
    Path("plots").mkdir()
    Path("plots/vanilla_rsa.png").write_text("mine")
    run = cli("run", "vanilla_rsa", "--plots", "plots", "--json")
    assert len(means(run)) == 2
    assert Path("plots/vanilla_rsa.png").read_text() == "mine"
    assert Path("plots/vanilla_rsa-2.png").read_bytes().startswith(b"\x89PNG")
    assert "vanilla_rsa-2.png" in run.err


@pytest.mark.parametrize(
    ("text", "default", "value"),
    [
        ("5", 1.0, 5),
        (".5", 1.0, 0.5),
        ("1/4", 1.0, 0.25),
        ("inf", 1.0, math.inf),
        ("007", 1, 7),
        ("true", False, True),
        ("False", True, False),
        ("None", "a", None),
        ("null", "a", "null"),
        ("2", "a", "2"),
        ("'2'", None, "2"),
        ("not bad, really", "a", "not bad, really"),
        ("it's fine", None, "it's fine"),
        ("[2, 1]", (1, 1), [2, 1]),
        ('{"a": true}', None, {"a": True}),
        ("{'a': (1, 2)}", None, {"a": (1, 2)}),
        ("print('hello')", None, "print('hello')"),
    ],
)
def test_settings_are_read_as_meant(text, default, value):
    result = read_value("x", text, default)
    assert (result, type(result) is str) == (value, type(value) is str)


@pytest.mark.parametrize(
    ("text", "default", "message"),
    [
        ("high", 1.0, "takes a number"),
        ("0,5", 1.0, "takes a number"),
        ("NaN", 1.0, "takes a number"),
        ("1/0", 1.0, "takes a number"),
        ("no", True, "True or False"),
        ("1,2", (1, 1), "list in brackets"),
        ("[a, b]", None, "Quote the whole setting"),
        ("abs", len, "only from Python"),
    ],
)
def test_unreadable_settings(text, default, message):
    with pytest.raises(ModelError, match=message):
        read_value("x", text, default)


def test_a_file_with_a_default_query_is_imported_not_run(cli):
    source = WITH_DEFAULT + 'if __name__ == "__main__":\n    print("as a script")\n'
    run = cli("run", "mine.py", "--set", "top=5", source=source)
    assert run.out.startswith("listener(word='some', top=5)\n")
    assert row(run, "value") == "3.0000"
    assert means(cli("run", "mine.py", "--set", "word=none", "--json")) == {"value": 0}


def test_a_script_prints_what_it_prints(cli):
    source = AGENTS + 'if __name__ == "__main__":\n    print(coin().prob(True))\n'
    assert cli("run", "mine.py", source=source) == (0, "0.25\n", "")


def test_a_script_that_uses_a_library_models_default_query_is_still_a_script(cli):
    source = "from rsa_ppl.models.vanilla_rsa import default_query\nprint(default_query().mode())"
    assert cli("run", "mine.py", source=source) == (0, "blue_square\n", "")


def test_a_default_query_with_variable_arguments(cli):
    source = AGENTS + "default_query = partial(lambda *words: listener(words[1]), 'none', 'some')"
    assert row(cli("run", "mine.py", source=source), "value") == "2.0000"


def test_a_scripts_prints_do_not_spoil_json(cli):
    run = cli("run", "mine.py", "--json", source=AGENTS + "heard = listener('some')\nprint('hi')")
    assert (means(run), run.err) == ({"value": 2}, "hi\n")


@pytest.mark.parametrize(
    ("ending", "heading", "mean"),
    [
        ("listener('some', top=5)", "listener('some', top=5)", "3.0000"),
        ("heard = listener('some')", "heard", "2.0000"),
        ("def last(p=0.75):\n    return Infer(lambda: flip(p))", "last()", "0.7500"),
    ],
)
def test_a_silent_file_shows_its_last_value_distributions_or_agent(cli, ending, heading, mean):
    run = cli("run", "mine.py", source=AGENTS + ending)
    assert (run.out.splitlines()[0], row(run, "value")) == (heading, mean)


def test_a_table_as_the_last_value(cli):
    run = cli("run", "mine.py", source=AGENTS + "table(listener, ['some', 'none'])")
    assert [line.split() for line in run.out.splitlines()[-2:]] == [
        ["some", "0.0000", "0.3333", "0.3333", "0.3333"],
        ["none", "1.0000", "0.0000", "0.0000", "0.0000"],
    ]


def test_a_bare_model_is_inferred_not_run_once(cli):
    source = "from rsa_ppl import flip\ndef model(p=0.5):\n    return flip(p) and flip(p)\n"
    assert means(cli("run", "mine.py", "--json", source=source)) == {"value": pytest.approx(0.25)}


def test_a_file_of_agents_takes_arguments_from_the_command(cli):
    assert "listener needs word. Add --set word=..." in cli("run", "mine.py", source=AGENTS).err
    assert means(cli("run", "mine.py", "--set", "word=some", "--json")) == {"value": 2}
    assert row(cli("run", "mine.py", "--agent", "coin"), "value") == "0.2500"


def test_a_script_that_only_saves_a_file_succeeds(cli):
    run = cli("run", "mine.py", source=AGENTS + "viz(coin()).savefig('coin.png')")
    assert (run.status, run.out) == (0, "")
    assert Path("coin.png").exists()


def test_a_scripts_own_plots_are_saved_on_request(cli):
    cli("run", "mine.py", "--plots", "a/b", source=AGENTS + "viz(coin())\nviz(coin(0.5))")
    assert sorted(path.name for path in Path("a/b").iterdir()) == ["mine-2.png", "mine.png"]


def test_a_file_imports_its_neighbours_and_leaves_no_trace(cli):
    Path("project").mkdir()
    Path("project/neighbouring_agents.py").write_text(WITH_DEFAULT)
    Path("project/random.py").write_text("from neighbouring_agents import default_query")
    before = list(sys.path), sys.modules["random"], sys.modules["__main__"]
    assert row(cli("run", "project/random.py"), "value") == "2.0000"
    assert (sys.path, sys.modules["random"], sys.modules["__main__"]) == before


def test_a_file_with_a_byte_order_mark_and_crlf(cli):
    Path("my model.py").write_text(f"# naïve\n{WITH_DEFAULT}", "utf-8-sig", newline="\r\n")
    assert row(cli("run", "my model.py"), "value") == "2.0000"


def test_a_seed_repeats_draws(cli):
    source = AGENTS + "print(uniform_draw(range(100_000)))"
    first, again, other = (cli("run", "mine.py", "--seed", n, source=source).out for n in "112")
    assert first == again != other


def test_outcomes_are_listed_for_a_few_numbers_or_on_request(cli):
    assert row(cli("run", "mine.py", source=WITH_DEFAULT), "2") == "0.3333"
    assert "probability" not in cli("run", "mine.py", "-a", "coin").out
    assert row(cli("run", "mine.py", "-a", "coin", "--outcomes"), "False") == "0.75"


def test_a_rare_outcome_does_not_print_as_impossible(cli):
    run = cli("run", "mine.py", "-a", "coin", "-s", "p=1e-9", source=AGENTS)
    assert row(run, "value") == "1.0e-09"


@pytest.mark.parametrize(
    ("argv", "source", "message"),
    [
        (["run", "polite_iron"], None, "Did you mean 'polite_irony'?"),
        (["run", "absent.py"], None, "absent.py: No such file"),
        (["run", "absent.wppl"], None, "absent.wppl: No such file"),
        (["run", "."], None, "Is a directory"),
        (["run", "polite_irony", "good"], None, "--set NAME=VALUE"),
        (["run", "vanilla_rsa", "--set", "alhpa=2"], None, "Did you mean 'alpha'?"),
        (["run", "vanilla_rsa", "--set", "alpha=big"], None, "alpha takes a number"),
        (["run", "vanilla_rsa", "--set", "word=red"], None, "word='red'"),
        (["run", "vanilla_rsa", "--agent", "speaker"], None, "Did you mean 'speaker1'?"),
        (["run", "vanilla_rsa", "--agent", "speaker1"], None, "needs obj"),
        (["run", "vanilla_rsa", "--plots", "mine.py"], "", "takes a folder"),
        (["run", "mine.py"], "", "mine.py returns Infer"),
        (["run", "mine.py"], "x = (", "mine.py, line 1: x = ("),
        (["run", "mine.py"], "x = 1\ny = z", "mine.py, line 2: y = z"),
        (["run", "mine.py"], "default_query = 3", "must be a function"),
        (["run", "mine.py", "-s", "word=all"], AGENTS, "mine.py, line 12: condition("),
        (["translate", "absent.wppl"], None, "No such file"),
    ],
)
def test_a_mistake_gets_one_message(cli, argv, source, message):
    run = cli(*argv, source=source)
    assert (run.status, run.out) == (1, "")
    assert run.err.count("rsa-ppl: ") == 1
    assert message in run.err
    assert "Traceback" not in run.err


@pytest.mark.parametrize(
    "argv", [["go"], ["run"], ["run", "a", "-s", "b"], ["run", "a", "--seed=-1"]]
)
def test_wrong_usage(cli, argv):
    run = cli(*argv)
    assert run.status == 2
    assert "error:" in run.err


def test_a_real_process_fails_with_the_models_message_alone(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("from rsa_ppl import condition\ndef model():\n    condition(False)\n")
    command = [sys.executable, "-m", "rsa_ppl.cli", "run", path]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (1, "")
    assert "No world is possible" in run.stderr
    assert "__main__.py" not in run.stderr


def test_a_traceback_on_request_and_an_interruption(cli):
    with pytest.raises(ZeroDivisionError):
        cli("run", "mine.py", "--traceback", source="1 / 0")
    assert cli("run", "mine.py", source="raise KeyboardInterrupt").status == 130


def test_a_webppl_program_runs(cli):
    Path("coin.wppl").write_text(WEBPPL.replace("0.25", "p"))
    run = cli("run", "coin.wppl", "--json", "--set", "p=0.25")
    assert run.status == 0, run.err
    assert dict(json.loads(run.out)["$dist"]) == pytest.approx({True: 0.25, False: 0.75})


def test_translate_overwrites_only_when_asked_and_never_the_program(cli):
    Path("coin.wppl").write_text(WEBPPL)
    printed = cli("translate", "coin.wppl").out
    assert "flip(0.25)" in printed
    assert "--force" in cli("translate", "coin.wppl", "-o", "mine.py", source="mine").err
    assert Path("mine.py").read_text() == "mine"
    assert cli("translate", "coin.wppl", "-o", "mine.py", "--force") == (0, "", "")
    assert Path("mine.py").read_text() == printed
    assert cli("translate", "coin.wppl", "-o", "./coin.wppl", "--force").status == 1
    assert Path("coin.wppl").read_text() == WEBPPL


def test_a_failed_translation_writes_nothing(cli):
    Path("broken.wppl").write_text("var = ;")
    run = cli("translate", "broken.wppl", "-o", "mine.py", "--force", source="mine")
    assert (run.status, Path("mine.py").read_text()) == (1, "mine")
    assert "broken.wppl" in run.err
    assert ".py" not in run.err
