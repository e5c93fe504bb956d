import random
import re
from pathlib import Path

import pytest
from webppl.comparison import difference
from webppl.generator import program

from rsa_ppl import ModelError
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
