import pytest

from rsa_ppl import ModelError
from rsa_ppl.webppl import load_webppl, run_files


def message_of(action, *arguments, **options):
    with pytest.raises(ModelError) as caught:
        action(*arguments, **options)
    return str(caught.value)


def test_all_that_is_unsupported_is_refused_at_once_before_anything_runs(run, capsys):
    lines = {
        "display('started');": None,
        "var unused = function() { affine('net') };": "affine is not supported",
        "Optimize({});": "rsa_ppl.fit",
        "Draw(1, 1);": "viz or display",
        "myPackage.score(1);": "JavaScript packages",
        "_.pluck([], 'a');": "_.map(rows, 'field')",
        "while (true) {};": "map, repeat or recursion",
        "unused = 1;": "only fields of globalStore",
        "Infer({method: 'SMC'}, flip);": "'SMC' is not supported",
        "var o = {f: function() {}}; o.f();": "Name it first",
        "[1].filter(function(x) { x });": "WebPPL's own map",
        "uniformDrw([1]);": "Did you mean uniformDraw?",
        "[1].forEach(idF);": "Use map",
        "var s = function() { globalStore.n = 1 }; globalStore.n + s();": "other order",
    }
    reported = message_of(run, "\n".join(lines)).splitlines()
    assert capsys.readouterr().out == ""
    for number, (line, expected) in enumerate(lines.items(), start=1):
        found = [i for i, text in enumerate(reported) if f"model.wppl:{number}: " in text]
        assert len(found) == bool(expected), line
        if expected:
            assert expected in reported[found[0]]
            assert reported[found[0] + 1].strip() == line


@pytest.mark.parametrize(
    "program",
    [
        "open('x')",
        "__import__('os')",
        "js.get",
        "wp.log(1)",
        "_.methods",
        "Math.np",
        "[].append(1)",
    ],
)
def test_python_is_out_of_reach(run, program):
    assert "cannot be translated" in message_of(run, program)


def test_an_unknown_name_fails_only_when_reached(run):
    program = "var never = function() { nope() }\nvar f = function(x) { x ? 1 : typo }\nf(%s)"
    assert run(program % "true") == [1]
    assert "model.wppl:2: typo is not defined" in message_of(run, program % "false")


@pytest.mark.parametrize(
    ("program", "line"),
    [("var a = 1\nvar b = [1, 2\nvar c = 3", 2), ("1\n2\nf(3))\n4", 3), ("1\nvar a = 'x\n2", 2)],
)
def test_a_syntax_error_shows_its_line(run, program, line):
    message = message_of(run, program)
    assert f"model.wppl:{line}: syntax error" in message
    assert program.splitlines()[line - 1] in message


def test_an_error_in_a_model_shows_its_line_callers_and_world(run):
    program = """var costs = {a: 1}
var speaker = function() {
  Infer({model: function() {
    var word = uniformDraw(['a', 'b'])
    factor(2 *
      -costs[word])
  }})
}
speaker()"""
    message = message_of(run, program)
    assert "model.wppl:6: There is no field 'b'" in message
    assert "-costs[word])" in message
    assert "model.wppl:9: speaker()" in message
    assert "drew 'b'" in message


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("map(function(x) {\n x.a.b\n}, [{a: {b: 1}}, 3])", ":2: A value here is undefined"),
        ("var f = function(n) {\n 1 + f(n) }\nf(0)", ":2: The recursion is endless"),
        ("1\nInfer(function() { condition(false) })", ":2: No world is possible"),
        ("1\nerror('too ' + 'bad')", ":2: too bad"),
        ("var seen = []\nInfer(function() { seen.push(flip()) })", ":2: The model changed"),
        ("var f = cache(function() { flip() })\nInfer(f)", "frozen across worlds"),
        ("_.range(1e12)", "more than the limit"),
    ],
)
def test_errors_at_run_time(run, program, expected):
    assert expected in message_of(run, program)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(" * 10_000 + "1" + ")" * 10_000, "nested deeper"),
        ("1 + " * 10_000 + "1", "nested deeper"),
        ("!" * 400 + "1", "nested too deeply"),
        ("map(function(x) {" * 20 + "x" + "}, [1])" * 20, "nested deeper"),
        ("\n", "is empty"),
        ("1\n\x1b[32m2", "model.wppl:2: syntax error: delete the invisible control character"),
        ("1;" * 1_000_001, "larger than the limit"),
        ("'caf\xe9'".encode("latin-1"), "model.wppl:1: this is not UTF-8"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unreadable_or_oversized_files_are_refused(translate, program, expected):
    assert expected in message_of(translate, program)


@pytest.mark.parametrize("name", ["../secret.json", "secret.txt", "link.json"])
def test_data_outside_the_project_is_out_of_reach(tmp_path, monkeypatch, name):
    project = tmp_path / "project"
    project.mkdir()
    for secret in (tmp_path / "secret.json", project / "secret.txt"):
        secret.write_text("1")
    (project / "link.json").symlink_to(tmp_path / "secret.json")
    (project / "model.wppl").write_text(f"json.read('{name}')")
    monkeypatch.chdir(project)
    assert "is not a .json file under" in message_of(run_files, [project / "model.wppl"])


def test_a_misspelt_value_is_refused(run):
    assert "Did you mean 'alpha'?" in message_of(run, "var alpha = 1", values={"alpah": 2})


def test_an_unsupported_feature_in_an_unused_function_stops_only_a_library(run, save):
    program = "var train = function() { Optimize({}) }\n1 + 1"
    assert run(program) == [2]
    assert "Optimize is not supported" in message_of(load_webppl, save(program))


def test_only_a_literal_string_is_evaluated(run):
    assert run("webpplEval('1 + 1')") == [2]
    assert "Only a literal string" in message_of(run, "var n = 1; webpplEval(n + ' + 1')")
