"""What each function of the library returns, and how it calls the functions given to it.

A function without a rule is safe, only vague: it returns anything and its arguments escape.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.heap import ArraySite, DistributionSite, ObjectSite, sites_of
from rsa_ppl.webppl.analysis.shapes import Numbers, Shape
from rsa_ppl.webppl.runtime import lodash

if TYPE_CHECKING:
    from rsa_ppl.webppl.analysis.flow import Flow

MAX_RANGE = 10_000


@dataclass
class Application:
    """One call of a built-in. `call[i]` is the shape of an argument."""

    flow: Flow
    key: Hashable
    name: str
    arguments: list[Shape]

    def __getitem__(self, index: int) -> Shape:
        return self.arguments[index] if index < len(self.arguments) else s.UNDEFINED

    def items(self, index: int) -> Shape:
        return self.flow.items(self[index])

    def length(self, index: int) -> Shape:
        return self.flow.length(self[index]) or s.COUNT

    def site(self, *part: Hashable) -> Hashable:
        return (self.key, self.name, len(self.arguments), *part)

    def array(self, items: Shape, length: Shape = s.COUNT, part: str = "") -> Shape:
        return self.flow.array(self.site(part), items, length)

    def apply(self, index: int, *arguments: Shape) -> Shape:
        return self.flow.apply(self.key, self[index], list(arguments))

    def effect(self, result: Shape, kind: str = "acts") -> Shape:
        self.flow.note_effects(kind)
        return result


Rule = Callable[[Application], Shape]
RULES: dict[str, Rule] = {}


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def returns(shape: Shape, names: str) -> None:
    rule(names)(lambda call: shape)


def _below(count: Shape) -> Shape:
    """The whole numbers from 0 up to, and without, `count`."""
    limit = count.as_numbers().high
    if 0 < limit <= s.MAX_NUMBERS:
        return s.number(Numbers.among(range(math.ceil(limit))))
    return s.number(Numbers(0, max(limit - 1, 0), whole=True))


def _count(shape: Shape) -> Shape:
    numbers = shape.as_numbers()
    return s.number(numbers) if numbers.whole and numbers.low >= 0 else s.COUNT


returns(
    s.BOOLEAN,
    """isEven isOdd lt gt trueF falseF Boolean isNaN isFinite Array.isArray Number.isInteger
    Number.isFinite Number.isNaN Math.isNaN Math.isFinite .includes .startsWith .endsWith
    .hasOwnProperty .every .some _.includes _.every _.some _.has _.inRange _.startsWith _.endsWith
    _.isEqual _.isEmpty _.isMatch _.isArray _.isBoolean _.isFinite _.isFunction _.isInteger _.isNaN
    _.isNil _.isNull _.isNumber _.isObject _.isPlainObject _.isString _.isUndefined""",
)
returns(
    s.STRING,
    """String JSON.stringify serializeDist .join .trim .trimStart .trimEnd .toUpperCase .toLowerCase
    .toString .toFixed .toPrecision .substring .substr .charAt .repeat .padStart .padEnd .replace
    .replaceAll _.join _.repeat _.pad _.padEnd _.padStart _.trim _.toString _.capitalize""",
)
returns(
    s.NUMBER,
    """entropy .entropy listMean listVar listStdev product Number parseInt parseFloat _.parseInt
    _.toNumber _.round _.floor _.ceil _.mean _.meanBy _.clamp T.get T.sumreduce """
    + " ".join(
        name for name in catalog.FUNCTIONS if name.startswith("Math.") and name not in RULES
    ),
)
returns(s.number(Numbers(low=-1, whole=True)), ".indexOf .lastIndexOf _.indexOf _.findIndex")
returns(s.number(Numbers(low=0)), "Math.exp Math.sigmoid")
returns(s.COUNT, "_.size")
returns(s.NOTHING, "error")
rule("idF cache dp.cache mem _.clone _.cloneDeep _.identity")(lambda call: call[0])
rule("condition factor assert assert.ok console.error console.warn")(
    lambda call: call.effect(s.UNDEFINED)
)
rule(" ".join(name for name in catalog.OUTPUTS if name not in RULES))(
    lambda call: call.effect(s.UNDEFINED, "prints")
)


# Numbers


@rule("Math.abs")
def _absolute(call: Application) -> Shape:
    x = call[0].as_numbers()
    return s.number(Numbers(max(0, x.low, -x.high), max(-x.low, x.high), x.whole))


@rule("Math.sqrt")
def _root(call: Application) -> Shape:
    return s.number(Numbers(low=math.sqrt(max(0, call[0].as_numbers().low)) / 2))


@rule("Math.pow")
def _power(call: Application) -> Shape:
    return s.number(Numbers(low=0)) if call[0].as_numbers().low >= 0 else s.NUMBER


@rule("Math.max Math.min")
def _extreme(call: Application) -> Shape:
    a, b = call[0].as_numbers(), call[1].as_numbers()
    pick = max if call.name == "Math.max" else min
    return s.number(Numbers(pick(a.low, b.low), pick(a.high, b.high), a.whole and b.whole))


@rule("sum")
def _sum(call: Application) -> Shape:
    items = call.items(0)
    if not call[0].only("array") or not items.kinds <= s.NUMERIC | s.NULLISH:
        return s.NUMBER | s.STRING
    each = (items | s.constant(0)).as_numbers()
    total = each.combine(operator.mul, call.length(0).as_numbers())
    slack = 1 if total.whole else 2  # Adding floats one by one rounds differently.
    return s.number(Numbers(total.low * slack, total.high * slack, each.whole))


@rule("_.range")
def _range(call: Application) -> Shape:
    bounds = [argument.as_numbers() for argument in call.arguments[:3]]
    if bounds and all(bound.exactly and len(bound.exactly) == 1 for bound in bounds):
        given = [int(b.low) if b.whole else float(b.low) for b in bounds]
        if lodash.range_length(*given) <= MAX_RANGE:
            values = lodash.range(*given)
            items = s.number(Numbers.among(values)) if values else s.NOTHING
            return call.array(items, s.constant(len(values)))
    ends = s.union(map(s.number, bounds[:2])) | s.constant(0)
    is_whole = all(bound.whole for bound in bounds)
    span = ends.as_numbers()
    return call.array(s.number(Numbers(span.low, span.high, True)) if is_whole else s.NUMBER)


# Arrays


@rule("map")
def _map(call: Application) -> Shape:
    return call.array(call.apply(0, _elements(call, 1)), call.length(1))


def _elements(call: Application, index: int) -> Shape:
    return call.items(index) if call[index].only("array", "string") else _vague(call, index)


def _vague(call: Application, index: int) -> Shape:
    return call.flow.values(call[index]) | s.UNDEFINED


def _partners(call: Application, first: int, second: int) -> Shape:
    """The elements of a second array, which are undefined past its end."""
    is_long_enough = call.length(second).as_numbers().low >= call.length(first).as_numbers().high
    found = _elements(call, second)
    return found if is_long_enough else found | s.UNDEFINED


@rule("map2")
def _map2(call: Application) -> Shape:
    return call.array(call.apply(0, _elements(call, 1), _partners(call, 1, 2)), call.length(1))


@rule("zip")
def _zip(call: Application) -> Shape:
    pair = call.flow.listed(call.site("pair"), [_elements(call, 0), _partners(call, 0, 1)])
    return call.array(pair, call.length(0))


@rule("mapIndexed")
def _map_indexed(call: Application) -> Shape:
    return call.array(call.apply(0, _below(call.length(1)), _elements(call, 1)), call.length(1))


@rule("mapN")
def _map_n(call: Application) -> Shape:
    return call.array(call.apply(0, _below(call[1])), _count(call[1]))


@rule("repeat")
def _repeat(call: Application) -> Shape:
    return call.array(call.apply(1), _count(call[0]))


@rule("mapData")
def _map_data(call: Application) -> Shape:
    data = call.flow.field(call[0], "data")
    length = call.flow.length(data)
    return call.array(call.apply(1, call.flow.items(data), _below(length)), length)


@rule("filter")
def _filter(call: Application) -> Shape:
    call.apply(0, _elements(call, 1))
    return call.array(_elements(call, 1))


@rule("find")
def _find(call: Application) -> Shape:
    call.apply(0, _elements(call, 1))
    return _elements(call, 1) | s.UNDEFINED


@rule("all any")
def _quantify(call: Application) -> Shape:
    return call.apply(0, _elements(call, 1)) | s.BOOLEAN


@rule("reduce")
def _reduce(call: Application) -> Shape:
    accumulator = call.flow.site(call.site("accumulator"), ArraySite).items
    call.flow.write(accumulator, call[1])
    call.flow.write(accumulator, call.apply(0, _elements(call, 2), call.flow.read(accumulator)))
    return call.flow.read(accumulator)


@rule("minWith maxWith")
def _best(call: Application) -> Shape:
    worst = s.constant(math.inf if call.name == "minWith" else -math.inf)
    scores = call.apply(0, _elements(call, 1))
    return call.flow.listed(call.site(), [_elements(call, 1) | worst, scores | worst])


@rule("sort sortOn")
def _sort(call: Application) -> Shape:
    precedes, key = (1, 2) if call.name == "sort" else (2, 1)
    keys = call.items(0) | call.apply(key, call.items(0))
    call.apply(precedes, keys, keys)
    return call.array(call.items(0), call.length(0)) | call[0].without("array")


@rule(".sort .reverse _.reverse")
def _reorder(call: Application) -> Shape:
    for site in sites_of(call[0], ArraySite):
        call.flow.shuffle(site)
    return call[0]


@rule("normalize")
def _normalize(call: Application) -> Shape:
    return call.array(s.NUMBER, call.length(0))


@rule("first second third fourth _.first _.head")
def _nth(call: Application) -> Shape:
    index = {"second": 1, "third": 2, "fourth": 3}.get(call.name, 0)
    return call.flow.get(call[0], s.constant(index))


@rule("last _.last _.max _.min _.maxBy _.minBy _.find")
def _one_of(call: Application) -> Shape:
    is_certain = call.flow.is_filled(call[0]) and (
        call.name.endswith("last")
        or (
            call.name in ("_.max", "_.min")
            and call[0].only("array")
            and call.items(0).as_numbers().whole
        )
    )
    return call.items(0) if is_certain else _vague(call, 0)


@rule("rest most .slice")
def _part(call: Application) -> Shape:
    found = call.array(call.items(0)) if call[0].can_be("array") else s.NOTHING
    return found | s.STRING if call[0].can_be("string") else found


@rule(
    """.filter _.filter _.reject _.compact _.difference _.differenceWith _.without _.intersection
    _.intersectionWith _.uniq _.uniqBy _.uniqWith _.sortBy _.orderBy _.take _.takeRight _.drop
    _.dropRight _.tail _.initial _.slice _.shuffle"""
)
def _selection(call: Application) -> Shape:
    keeps_one = call.name.startswith("_.uniq") and call.flow.is_filled(call[0])
    length = s.number(Numbers(low=1, whole=True)) if keeps_one else s.COUNT
    return call.array(call.flow.values(call[0]), length)


rule("remove")(lambda call: call.array(_elements(call, 1)))
rule("_.union _.unionWith _.xor")(lambda call: call.array(call.flow.items(s.union(call.arguments))))
rule("_.chunk")(lambda call: call.array(call.array(call.items(0), part="chunk")))


@rule(".split _.split")
def _split(call: Application) -> Shape:
    texts, separators = call[0].strings, call[1].strings
    is_known = call[0].only("string") and call[1].only("string") and len(call.arguments) == 2
    if not is_known or separators is None or "" in separators:
        return call.array(s.STRING)
    if texts is None or len(separators) > 1:
        return call.array(s.STRING, s.number(Numbers(low=1, whole=True)))
    splits = [text.split(separator) for text in texts for separator in separators]
    lengths = s.number(Numbers.among(map(len, splits)))
    return call.array(s.text(word for split in splits for word in split), lengths)


def _spread(call: Application, shapes: list[Shape]) -> Shape:
    """One array of `shapes`, where an array stands for its elements."""
    items, length = s.NOTHING, s.constant(0)
    for shape in shapes:
        arrays = shape.without(*(s.KINDS - {"array"}))
        items |= call.flow.items(arrays) | shape.without("array")
        count = call.flow.length(arrays) | (s.NOTHING if shape.only("array") else s.constant(1))
        length = s.result_of("+", length, count)
    return call.array(items, _count(length))


@rule(".concat append")
def _concat(call: Application) -> Shape:
    given = call.arguments if call.name == ".concat" else [call[0], call[1]]
    found = _spread(call, given) if call[0].can_be("array") else s.NOTHING
    return found | s.STRING if call[0].can_be("string") else found


rule("_.concat")(lambda call: _spread(call, call.arguments))
rule("cons")(lambda call: _spread(call, [call.flow.listed(call.site(0), [call[0]]), call[1]]))


@rule("snoc")
def _snoc(call: Application) -> Shape:
    found = _spread(call, [call[0], call.flow.listed(call.site(0), [call[1]])])
    return found | s.STRING if call[0].can_be("string") else found


@rule("_.flatten")
def _flatten(call: Application) -> Shape:
    rows = call.items(0)
    items = call.flow.items(rows.without("string")) | rows.without("array")
    if not rows.only("array") or not call[0].only("array"):
        return call.array(items)
    return call.array(items, _count(s.result_of("*", call.length(0), call.flow.length(rows))))


# Objects


def _size(call: Application) -> Shape:
    """How many keys the first argument has."""
    sizes = []
    for site in sites_of(call[0], ObjectSite):
        found = [call.flow.read(cell) for cell in site.fields.values()]
        if call.flow.read(site.others) or any(shape.can_be("undefined") for shape in found):
            return s.COUNT
        sizes.append(s.constant(len(found)))
    return s.union(sizes) if call[0].only("object") else s.COUNT


rule("_.keys Object.keys")(lambda call: call.array(call.flow.keys(call[0]), _size(call)))


@rule("_.values _.toArray Object.values")
def _values(call: Application) -> Shape:
    return call.array(_inside(call, 0), _size(call))


def _inside(call: Application, index: int) -> Shape:
    if call[index].can_be("distribution"):
        return call.flow.unknown([call[index]])
    return call.flow.values(call[index])


@rule("_.toPairs _.entries Object.entries")
def _pairs(call: Application) -> Shape:
    pair = call.flow.listed(call.site("pair"), [call.flow.keys(call[0]), _inside(call, 0)])
    return call.array(pair, _size(call))


def _keyed(call: Application, keys: Shape, values: Shape, certain: set[str]) -> Shape:
    """An object whose keys are among `keys`, and include those in `certain`."""
    names = keys.as_strings()
    if names is None:
        return call.flow.object(call.site(), {}, values)
    fields = {name: values if name in certain else values | s.UNDEFINED for name in sorted(names)}
    return call.flow.object(call.site(), fields)


@rule("mapObject")
def _map_object(call: Application) -> Shape:
    keys = call.flow.keys(call[1])
    certain = {k for k in keys.strings or () if not call.flow.field(call[1], k).can_be("undefined")}
    return _keyed(call, keys, call.apply(0, keys, _inside(call, 1)), certain)


@rule("_.zipObject")
def _zip_object(call: Application) -> Shape:
    sites = sites_of(call[0], ArraySite)
    spelled = [call.flow.read(cell).as_strings() for site in sites for cell in site.positions]
    certain = {name for names in spelled if names and len(names) == 1 for name in names}
    is_one_array = len(sites) == 1 and call[0].only("array")
    return _keyed(call, call.items(0), _partners(call, 0, 1), certain if is_one_array else set())


@rule("_.fromPairs")
def _from_pairs(call: Application) -> Shape:
    keys, values = (call.flow.get(call.items(0), s.constant(index)) for index in (0, 1))
    return _keyed(call, keys, values, set())


@rule("extend")
def _extend(call: Application) -> Shape:
    if not all(shape.only("object") for shape in call.arguments):
        return call.flow.unknown(call.arguments)
    everything = s.union(call.arguments)
    names = call.flow.field_names(everything) if everything else set()
    if names is None:
        return call.flow.object(call.site(), {}, call.flow.values(everything))
    fields = {}
    for name in sorted(names):
        found = s.UNDEFINED
        for shape in call.arguments:
            value = call.flow.field(shape, name)
            sites = sites_of(shape, ObjectSite)
            if any(name in site.fields for site in sites):
                found = found | value if value.can_be("undefined") else value
        fields[name] = found
    return call.flow.object(call.site(), fields)


# Distributions and inference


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
            return _below(call.flow.length(_parameter(call, "ps", 0)) or s.COUNT)
        case "RandomInteger":
            return _below(_parameter(call, "n", 0))
        case "Binomial":
            return _below(s.result_of("+", _parameter(call, "n", 1), s.constant(1)))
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
