"""Every name that a program can use, and the Python that stands for it. It can reach no other."""

from __future__ import annotations

import math
import sys

from rsa_ppl.webppl.runtime.distributions import PARAMETERS
from rsa_ppl.webppl.runtime.output import VIZ_KINDS
from rsa_ppl.webppl.spelling import snake_case
from rsa_ppl.webppl.syntax import tree as t


def _named(prefix: str, module: str, names: str) -> dict[str, str]:
    spelled = {name: snake_case(name.replace("NaN", "Nan")) for name in names.split()}
    return {prefix + name: f"{module}.{python}" for name, python in spelled.items()}


RUNTIME_NAMES = ("display", "in_place", "js", "lodash", "tensors", "viz", "wp")
"""What a translation imports from this package."""

DISTRIBUTIONS: dict[str, tuple[str, ...]] = PARAMETERS
DRAWS: dict[str, str] = {name[0].lower() + name[1:]: name for name in DISTRIBUTIONS}
FINITE_DISTRIBUTIONS = {
    "Bernoulli",
    "Binomial",
    "Categorical",
    "Delta",
    "Discrete",
    "RandomInteger",
}
TENSOR_DISTRIBUTIONS = {"DiagCovGaussian", "Dirichlet", "MultivariateGaussian"}

OUTPUTS: dict[str, str] = {
    "display": "display",
    "print": "display",
    "console.log": "wp.log",
    "console.error": "wp.warn",
    "console.warn": "wp.warn",
    "viz": "viz",
    **_named("viz.", "viz", " ".join(VIZ_KINDS)),
}

_TENSOR_FUNCTIONS = """abs add ceil cholesky concat cos determinant diagonal div dot exp floor
    fromScalars get inverse log max min mul neg pow range reshape sigmoid sin softmax sqrt sub
    sumreduce tanh toScalars transpose"""

_SCALAR_FUNCTIONS = """abs acos acosh asin asinh atan atan2 atanh ceil cos cosh exp floor isFinite
    isNaN log max min pow round sigmoid sin sinh sqrt sum tan tanh"""

FUNCTIONS: dict[str, str] = {
    **OUTPUTS,
    **_named(
        "",
        "wp",
        """all any apply cache compose condition cons constF dirichletDrift entropy error
        everyOther expectation falseF filter find first flip fourth gaussianDrift groupBy gt
        idF isEven isOdd last listMean listStdev listVar lt makeBetaBernoulli makeDirichletDiscrete
        map map2 mapData mapIndexed mapN mapObject maxWith minWith most normalize
        observe product reduce repeat rest sampleWithFactor second secondLast snoc
        sortOn span sum third trueF uniformDraw uniformDrift zip """
        + " ".join(DRAWS),
    ),
    **{
        name: f"wp.{name}"
        for name in (
            *DISTRIBUTIONS,
            *["AIS", "Enumerate", "ForwardSample", "Infer", "MAP", "MCMC", "MH", "Rejection"],
        )
    },
    # Under their own names, the engine would take these four for Python's methods that mutate.
    "append": "wp.appended",
    "extend": "wp.extended",
    "remove": "wp.without",
    "sort": "wp.sorted",
    **{name: name for name in ("factor", "mem", "sample")},
    **{name: f"tensors.{name}" for name in ("Matrix", "Tensor", "Vector")},
    **_named("", "tensors", "concat dims idMatrix oneHot ones sigmoid softmax tanh zeros"),
    **_named("T.", "tensors", _TENSOR_FUNCTIONS),
    **_named("ad.tensor.", "tensors", _TENSOR_FUNCTIONS),
    **_named(
        "Math.", "js", f"{_SCALAR_FUNCTIONS} cbrt expm1 hypot log10 log1p log2 random sign trunc"
    ),
    **_named("ad.scalar.", "js", _SCALAR_FUNCTIONS),
    **_named("", "js", "isFinite isNaN parseFloat parseInt"),
    **_named("Number.", "js", "isInteger parseFloat parseInt"),
    **_named("Object.", "js", "entries keys values"),
    **_named("Object.", "in_place", "assign defineProperty"),
    **_named("_.", "in_place", "assign defaults fill merge reverse"),
    "_.extend": "in_place.assign",
    **_named(
        "_.",
        "lodash",
        """capitalize ceil chunk clamp clone cloneDeep compact concat countBy
        difference differenceWith drop dropRight endsWith entries every filter find
        findIndex findKey first flatMap flatten flattenDeep flattenDepth floor fromPairs get groupBy
        has head identity inRange includes indexOf initial intersection intersectionWith invert
        isArray isBoolean isEmpty isEqual isFinite isFunction isInteger isMatch isNaN isNil isNull
        isNumber isObject isPlainObject isString isUndefined join keyBy keys last lastIndexOf map
        mapValues max maxBy mean meanBy min minBy nth omit omitBy orderBy pad padEnd padStart
        parseInt partition pick pickBy range reject repeat round sample sampleSize shuffle
        size slice some sortBy split startsWith sum sumBy tail take takeRight times toArray
        toInteger toNumber toPairs toString trim union unionWith uniq uniqBy uniqWith unzip values
        without xor zip zipObject""",
    ),
    "Array.isArray": "js.is_array",
    "Boolean": "js.truthy",
    "JSON.parse": "js.parse_json",
    "JSON.stringify": "js.stringify",
    "Number": "js.number",
    "Number.isFinite": "js.is_finite_number",
    "Number.isNaN": "js.is_nan_number",
    "Object.fromEntries": "lodash.from_pairs",
    "String": "js.string",
    "assert": "wp.assert_",
    "assert.ok": "wp.assert_",
    "csv.read": "wp.read_csv",
    "deserializeDist": "wp.deserialize_dist",
    "dp.cache": "wp.cache",
    "json.read": "wp.read_json",
    "marginalize": "wp.marginalize_stepwise",
    "serializeDist": "js.stringify",
    "util.serialize": "js.serialize",
}

METHODS = {
    **_named(
        ".",
        "js",
        """apply charAt charCodeAt concat endsWith every filter flat hasOwnProperty includes
        indexOf join lastIndexOf map padEnd padStart repeat replace replaceAll
        slice some split startsWith substr substring toFixed toLowerCase
        toPrecision toString toUpperCase trim trimEnd trimStart""",
    ),
    **_named(".", "in_place", "fill pop push reverse shift sort splice unshift"),
    **_named(".", "wp", "MAP entropy getDist sample score support"),
}

CONSTANTS = {
    "Math.E": ("math.e", math.e),
    "Math.LN10": ("math.log(10)", math.log(10)),
    "Math.LN2": ("math.log(2)", math.log(2)),
    "Math.LOG10E": ("math.log10(math.e)", math.log10(math.e)),
    "Math.LOG2E": ("math.log2(math.e)", math.log2(math.e)),
    "Math.PI": ("math.pi", math.pi),
    "Math.SQRT1_2": ("math.sqrt(0.5)", math.sqrt(0.5)),
    "Math.SQRT2": ("math.sqrt(2)", math.sqrt(2)),
    "Number.EPSILON": ("math.ulp(1)", sys.float_info.epsilon),
    "Number.MAX_SAFE_INTEGER": (repr(2**53 - 1), 2**53 - 1),
    "Number.MAX_VALUE": (repr(sys.float_info.max), sys.float_info.max),
    "Number.MIN_VALUE": ("math.ulp(0)", math.ulp(0)),
    "Number.NEGATIVE_INFINITY": ("(-math.inf)", -math.inf),
    "Number.POSITIVE_INFINITY": ("math.inf", math.inf),
}

OBJECTS = {"globalStore", "argv"}

REORDERERS = {".reverse", ".sort", "_.reverse"}
MUTATORS = {
    name for name, target in (FUNCTIONS | METHODS).items() if target.startswith("in_place.")
} - REORDERERS

TAKE_NATIVE_CALLBACKS = {
    *[".apply", ".every", ".filter", ".map", ".replace", ".replaceAll", ".some", ".sort"],
    *(
        f"_.{name}"
        for name in [
            "every",
            "filter",
            "find",
            "findIndex",
            "findKey",
            "flatMap",
            "map",
            "mapValues",
        ]
    ),
    *(f"_.{name}" for name in ["partition", "reject", "some", "times"]),
    *(name for name in FUNCTIONS if name.startswith("_.") and name.endswith(("By", "With"))),
}

ROOTS = {name.partition(".")[0] for name in (*FUNCTIONS, *CONSTANTS, *OBJECTS)}


def owns(path: str) -> bool:
    return path in FUNCTIONS or path in CONSTANTS or path in OBJECTS


def is_whole(path: str) -> bool:
    """Whether `path` is one name, known or not, rather than a field of `globalStore` or `argv`."""
    return path in OBJECTS or path.partition(".")[0] not in OBJECTS


def callee_name(callee: t.Node) -> str | None:
    """`map` or `_.range` for a function of the library, and `.concat` for a method."""
    path = t.free_path(callee)
    if path in FUNCTIONS:
        return path
    if not isinstance(callee, t.Member) or f".{callee.name}" not in METHODS:
        return None
    receiver = t.free_path(callee.target)
    is_value = receiver is None or owns(receiver) or receiver.partition(".")[0] in OBJECTS
    return f".{callee.name}" if is_value else None
