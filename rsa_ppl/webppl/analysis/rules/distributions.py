"""Rules for distributions, draws and inference."""

from __future__ import annotations

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.heap import DistributionSite, sites_of
from rsa_ppl.webppl.analysis.rules.registry import (
    Application,
    below,
    rule,
)
from rsa_ppl.webppl.analysis.shapes import Numbers, Shape


def _parameter(call: Application, name: str, index: int) -> Shape:
    """A parameter given in an object, or else by position."""
    objects = call[0].without(*(s.KINDS - {"object"}))
    found = call.flow.field(objects, name)
    return found if call[0].only("object") else found | call[index].without("object")


def _outcomes(call: Application, name: str) -> Shape:
    match name:
        case "Bernoulli":
            return s.BOOLEAN
        case "Categorical":
            return call.flow.items(_parameter(call, "vs", 1))
        case "Delta":
            return _parameter(call, "v", 0)
        case "Discrete":
            return below(call.flow.length(_parameter(call, "ps", 0)) or s.COUNT)
        case "RandomInteger":
            return below(_parameter(call, "n", 0))
        case "Binomial":
            return below(s.result_of("+", _parameter(call, "n", 1), s.constant(1)))
        case "Poisson":
            return s.COUNT
        case "Multinomial":
            return call.array(s.COUNT, call.flow.length(_parameter(call, "ps", 0)) or s.COUNT)
        case "Mixture":
            return call.flow.outcomes(call.flow.items(_parameter(call, "dists", 0)))
    return s.ANYTHING if name in catalog.TENSOR_DISTRIBUTIONS else s.NUMBER


@rule(" ".join(catalog.DISTRIBUTIONS))
def _distribution(call: Application) -> Shape:
    is_finite = call.name in catalog.FINITE_DISTRIBUTIONS
    return call.flow.distribution(call.site(), _outcomes(call, call.name), is_finite)


@rule(" ".join(catalog.DRAWS))
def _draw(call: Application) -> Shape:
    name = catalog.DRAWS[call.name]
    is_finite = name in catalog.FINITE_DISTRIBUTIONS or name == "Multinomial"
    if name == "Categorical":
        call.flow.note_draw(call.flow.distribution(call.site(), _outcomes(call, name)))
    return call.effect(_outcomes(call, name), "acts" if is_finite else "samples")


@rule("sample .sample")
def _sample(call: Application) -> Shape:
    call.flow.note_draw(call[0])
    sites = sites_of(call[0], DistributionSite)
    is_finite = all(call.flow.read(site.scores).as_numbers().high <= 1 for site in sites)
    return call.effect(call.flow.outcomes(call[0]), "acts" if is_finite else "samples")


rule("flip")(lambda call: call.effect(s.BOOLEAN))
rule("uniformDrift gaussianDrift Math.random")(lambda call: call.effect(s.NUMBER, "samples"))
rule("dirichletDrift")(lambda call: call.effect(s.ANYTHING, "samples"))


@rule("uniformDraw")
def _uniform_draw(call: Application) -> Shape:
    values = _parameter(call, "vs", 0)
    found = call.flow.items(values)
    return call.effect(found if call.flow.is_filled(values) else found | s.UNDEFINED)


@rule("observe")
def _observe(call: Application) -> Shape:
    drawn = call.flow.outcomes(call[0]) if call[1].can_be("undefined") else s.NOTHING
    return call.effect(call[1].without("undefined") | drawn)


@rule("sampleWithFactor")
def _sample_with_factor(call: Application) -> Shape:
    call.apply(1, call.flow.outcomes(call[0]))
    return _sample(call)


def _run_model(call: Application) -> Shape:
    named = call.flow.field(call[0].without(*(s.KINDS - {"object"})), "model")
    return call.flow.apply_model(call.key, call[0] | call[1] | named)


@rule("Infer Enumerate MCMC Rejection ForwardSample MH")
def _infer(call: Application) -> Shape:
    return call.flow.distribution(call.site(), _run_model(call))


@rule("AIS")
def _evidence(call: Application) -> Shape:
    _run_model(call)
    return s.NUMBER


@rule("marginalize")
def _marginalize(call: Application) -> Shape:
    call.flow.note_draw(call[0], call.key)
    outcomes = call.flow.outcomes(call[0])
    keys = call[1].without(*(s.KINDS - {"string"}))
    if keys and outcomes.can_be("distribution"):
        call.flow.escape(outcomes)
    return call.flow.distribution(
        call.site(), call.flow.get(outcomes, keys) | call.apply(1, outcomes)
    )


@rule("expectation")
def _expectation(call: Application) -> Shape:
    call.apply(1, call.flow.outcomes(call[0]))
    return s.NUMBER


@rule(".score")
def _score(call: Application) -> Shape:
    found = s.union(call.flow.read(site.scores) for site in sites_of(call[0], DistributionSite))
    return s.NUMBER if call[0].opaque else found


@rule(".support")
def _support(call: Application) -> Shape:
    return call.array(call.flow.outcomes(call[0]), s.number(Numbers(low=1, whole=True)))


@rule("MAP .MAP")
def _mode(call: Application) -> Shape:
    return call.flow.object(call.site(), {"val": call.flow.outcomes(call[0]), "score": s.NUMBER})
