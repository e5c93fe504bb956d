"""A bad model gets an error that speaks of the model, and the next query is right."""

import math
import re
import sys

import numpyro.distributions as nd
import pytest

from rsa_ppl import (
    Delta,
    ImpossibleError,
    Infer,
    LimitError,
    ModelError,
    cache,
    categorical,
    condition,
    expectation,
    factor,
    flip,
    gaussian,
    limits,
    marginalize,
    observe,
    random_integer,
    sample,
    uniform_draw,
)

MISTAKES = [
    (lambda: uniform_draw([]), "list of values is empty"),
    (lambda: categorical([2, -1], "ab"), r"not negative, unlike \[2, -1\]"),
    (lambda: categorical([1, math.nan], "ab"), "must be finite"),
    (lambda: categorical([0, 0], "ab"), "are zero"),
    (lambda: categorical([1, 2, 3], "ab"), "3 weights for 2 values"),
    (lambda: categorical(["a", "b"], [1, 2]), "weights come first"),
    (lambda: flip(1.5), "from 0 to 1, not 1.5"),
    (lambda: random_integer(0), "at least 1"),
    (lambda: factor(0 * Delta("a").score("b")), r"NaN.*0 \* -inf.*if weight else 0"),
    (lambda: factor(-Delta("a").score("b")), r"\+inf"),
    (lambda: factor([1.0, 2.0]), "one number"),
    (lambda: condition(flip), "Call the function"),
    (lambda: sample(Infer), "Call it first"),
    (lambda: gaussian(0, 1), "continuous.*grid.*MCMC"),
    (lambda: sample(nd.Normal(0, 1)), "Normal is continuous"),
    (lambda: cache(lambda: flip())(), "frozen.*use mem"),
    (lambda: cache(lambda: factor(-1))(), "frozen.*use mem"),
]


def assert_recovered(infer):
    dist = infer(lambda: flip(0.25) or flip())
    assert (dist.prob(True), dist.log_evidence) == pytest.approx((0.625, 0))
    with pytest.raises(ModelError, match="none is running"):
        factor(-1)


@pytest.mark.parametrize(("mistake", "message"), MISTAKES)
def test_a_mistake_is_named_with_its_line_and_its_world(infer, mistake, message):
    def model():
        return mistake() if uniform_draw(["calm", "odd"]) == "odd" else None

    with pytest.raises(ModelError, match=message) as caught:
        infer(model)
    assert f"{__file__}, line {mistake.__code__.co_firstlineno}: " in str(caught.value)
    assert "world that drew 'odd'" in str(caught.value)
    assert_recovered(infer)


LEXICON = {"some": [1, 2], "all": [2], "none": [0]}


@cache
def literal(word):
    def model():
        n = random_integer(3)
        condition(n in LEXICON[word])
        return n

    return Infer(model)


@cache
def speaker(n, alpha):
    def model():
        word = uniform_draw(list(LEXICON))
        factor(alpha * literal(word).score(n))
        return word

    return Infer(model)


def listener(infer, word, alpha=1):
    def model():
        n = random_integer(3)
        observe(speaker(n, alpha), word)
        return n

    return infer(model)


def in_order(*phrases):
    return "(?s)" + ".*".join(map(re.escape, phrases))


def test_the_chain_of_agents_has_their_arguments_and_worlds(infer):
    chain = in_order(
        "factor(alpha * literal(word).score(n))",
        "Infer(speaker.model), in the world that drew 'some'",
        "speaker(n=0, alpha=0)",
        "Infer(listener.model), in the world that drew 0",
        "word='all', alpha=0)",
    )
    with pytest.raises(ModelError, match=chain):
        listener(infer, "all", alpha=0)
    assert listener(infer, "some").prob(1) == pytest.approx(0.75)


def test_pythons_own_error_keeps_its_type_and_gets_notes(infer):
    with pytest.raises(KeyError, match=in_order("LEXICON[word]", "literal(word='few')")):
        infer(lambda: sample(literal(uniform_draw(["some", "few"]))))
    assert_recovered(infer)


def test_no_possible_world_names_the_agent(infer):
    with pytest.raises(ImpossibleError, match=in_order("speaker.model", "speaker(n=3, alpha=1)")):
        infer(lambda: sample(speaker(random_integer(4), 1)))
    assert_recovered(infer)


def test_a_misspelt_utterance_gets_a_hint(infer):
    with pytest.raises(ImpossibleError, match=in_order("'soem'", "Did you mean 'some'?")):
        listener(infer, "soem")


@pytest.mark.parametrize(
    ("query", "phrases"),
    [
        (lambda: Infer(flip, max_execution=3), ["mean 'max_executions'", "'enumeration'"]),
        (lambda: Infer(flip, method="enumarate"), ["mean 'enumerate'", "'MCMC'"]),
        (lambda: Infer(flip, enumeration="serial"), ["'parallel', 'sequential'"]),
        (lambda: Infer(flip, strategy="deep"), ["'depth_first'"]),
        (lambda: Infer(flip()), ["Write Infer(model)"]),
        (lambda: marginalize(Infer(lambda: {"qud": flip(), "phi": 1}), "fi"), ["'qud', 'phi'"]),
        (lambda: marginalize(Infer(flip), "phi"), ["not a record"]),
        (lambda: expectation(Infer(lambda: {"phi": flip()})), ["not a number", "'phi'"]),
    ],
)
def test_a_bad_query_lists_what_is_valid(query, phrases):
    with pytest.raises(ModelError, match=in_order(*phrases)):
        query()


def test_agents_nested_without_end_are_named(infer, monkeypatch):
    def deeper(n):
        return Infer(lambda: sample(deeper(n + 1)))

    monkeypatch.setattr(limits, "max_depth", 50)
    with pytest.raises(LimitError, match=r"(?s)nested more than 50.*deeper"):
        infer(lambda: sample(deeper(0)))


def test_recursion_without_end(infer):
    @cache
    def echo(word):
        return Infer(lambda: sample(echo(word)))

    def descend(n):
        return descend(n + 1)

    limit = sys.getrecursionlimit()
    with pytest.raises(LimitError, match="echo calls itself with the same arguments"):
        infer(lambda: sample(echo(uniform_draw("ab"))))
    with pytest.raises(LimitError, match="descend recurses without end"):
        infer(lambda: descend(random_integer(2)))
    assert sys.getrecursionlimit() == limit
    assert_recovered(infer)


def test_the_same_query_is_right_after_an_interrupt_in_an_inner_agent(infer, monkeypatch):
    @cache
    def inner(n):
        def model():
            heads = flip(0.25)
            print(end="thinking")
            return n + heads

        return Infer(model)

    def interrupt(_):
        raise KeyboardInterrupt

    def model():
        return sample(inner(random_integer(2)))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sys.stdout, "write", interrupt)  # Nothing that the agent reads changes.
        infer(model)
    assert [infer(model).prob(n) for n in range(3)] == pytest.approx([3 / 8, 4 / 8, 1 / 8])
    assert_recovered(infer)
