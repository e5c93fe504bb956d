"""Each case's .jsonl is what WebPPL 0.9.15 shows for it, as recorded by record.js."""

from pathlib import Path

import pytest
from webppl.comparison import difference, parse

from rsa_ppl.webppl import catalog, run_files
from rsa_ppl.webppl.analysis.rules import RULES
from rsa_ppl.webppl.emit.idioms import IDIOMS, resolve

CASES = sorted((Path(__file__).parent / "cases").glob("*.wppl"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_shows_what_webppl_shows(case, capsys):
    run_files([case], as_json=True)
    expected = parse(case.with_suffix(".jsonl").read_text())
    assert difference(expected, parse(capsys.readouterr().out)) is None


def test_every_name_of_the_library_exists():
    library = catalog.FUNCTIONS | catalog.METHODS
    assert [name for name, target in library.items() if not callable(resolve(target))] == []
    assert {*RULES, *IDIOMS} <= set(library)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("Infer(function() { flip() ? {a: 1, b: 2} : {b: 2, a: 1} }).support().length", 1),
        ("var f = cache(function(g) { g() }); [f(constF(1)), f(constF(2))]", [1, 2]),
        ("Delta({v: [1]}).score([1])", 0),
        ("Infer(function() { var x = flip(); factor(x ? 0 : -2000); x }).score(false)", -2000),
        ("var f = cache(function(n) { n < 2 ? n : f(n - 1) + f(n - 2) }); f(30)", 832040),
        ("sortOn(['b', 'a', 'd', 'c'], function(s) { s.length })", ["b", "a", "d", "c"]),
        (
            "var g = function() { flip() ? 0 : 1 + g() };"
            "Infer({model: g, maxExecutions: 3}).support()",
            [0, 1, 2],
        ),
    ],
)
def test_defects_of_webppl_are_not_copied(run, program, expected):
    assert run(program) == [expected]
