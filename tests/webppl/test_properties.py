import contextlib
import random
import re
from pathlib import Path

import pytest
from webppl.comparison import difference
from webppl.generator import program

from rsa_ppl import ModelError
from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis.flow import Flow
from rsa_ppl.webppl.analysis.shapes import ANYTHING
from rsa_ppl.webppl.source import Source
from rsa_ppl.webppl.translation import translate

CASES = sorted((Path(__file__).parent / "cases").glob("*.wppl"))
STRAY = [*"(){}[],.;:?=!'\"`\\\n", "/*", "//", "=>", "var", "function", "return", "if", "else"]


@pytest.mark.parametrize("seed", range(60))
def test_plain_python_means_what_the_helpers_mean(run, monkeypatch, seed):
    with_proofs = run(program(seed))
    monkeypatch.setattr(Flow, "shape", lambda *_: ANYTHING)
    assert difference(run(program(seed)), with_proofs) is None


def damaged(seed):
    chance = random.Random(seed)
    tokens = re.findall(r"\s+|\w+|.", chance.choice(CASES).read_text()[:1500].rpartition("\n\n")[0])
    tokens = tokens or re.findall(r"\s+|\w+|.", program(seed))
    words = [token for token in tokens if token.isidentifier()]
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(tokens))
        is_word = tokens[at].isidentifier()
        tokens[at] = chance.choice(words if is_word else [*STRAY, "", tokens[at] + " /* c */ "])
    return "".join(tokens)


def test_a_damaged_program_is_translated_or_refused():
    outcomes = set()
    for seed in range(400):
        try:
            compile(translate([Source("damaged", damaged(seed))]).text, "damaged", "exec")
            outcomes.add("translated")
        except ModelError:
            outcomes.add("refused")
    assert outcomes == {"translated", "refused"}


ARGUMENTS = ["1", "-1", "'a'", "[]", "[1, 'a']", "{}", "{vs: [1], data: [1], a: 1}", "undefined"]
ARGUMENTS += ["function(x) { x }", "function() { var y = 1; y }", "flip", "map", "Infer(flip)", "x"]
ARGUMENTS += ["{model: flip, method: x}", "{method: 'MCMC', samples: x}", "Infinity", "true", "NaN"]


@pytest.mark.parametrize("seed", range(4))
def test_any_call_of_the_library_is_translated_or_refused(seed):
    chance, translated = random.Random(seed), 0
    for name in [*catalog.FUNCTIONS, *catalog.METHODS]:
        receiver = f"({chance.choice(ARGUMENTS)})" if name.startswith(".") else ""
        call = f"{receiver}{name}({', '.join(chance.choices(ARGUMENTS, k=chance.randrange(4)))})"
        with contextlib.suppress(ModelError):
            text = translate([Source("call", f"var f = function(x) {{ {call}; {call} }}")]).text
            translated += bool(compile(text, "call", "exec"))
    assert translated > len(catalog.FUNCTIONS)
