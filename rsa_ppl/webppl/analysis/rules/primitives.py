"""Rules for what returns a truth value, a string or a number."""

from __future__ import annotations

import math
import operator

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis import shapes as s
from rsa_ppl.webppl.analysis.rules.registry import (
    RULES,
    Application,
    returns,
    rule,
)
from rsa_ppl.webppl.analysis.shapes import Numbers, Shape
from rsa_ppl.webppl.runtime import lodash

MAX_RANGE = 10_000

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
