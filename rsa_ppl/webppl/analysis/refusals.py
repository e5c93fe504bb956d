"""Find everything in a program that is not supported, and name the nearest thing that is."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Iterable, Iterator

from rsa_ppl.webppl import catalog
from rsa_ppl.webppl.analysis.flow import Closure, Flow
from rsa_ppl.webppl.runtime.inference import METHODS, REFUSED_OPTIONS
from rsa_ppl.webppl.runtime.methods import NATIVE_CALLBACK
from rsa_ppl.webppl.source import MAX_PROBLEMS, Problem, printable
from rsa_ppl.webppl.syntax import tree as t

_ADVICE = {
    """Optimize OptimizeThenSample SampleGuide param modelParam guide getParams setParams
    setFreshParamsId setParamsId getParamsId ImproperUniform""": (
        "Use Infer with method: 'MCMC', or fit the translated agents with rsa_ppl.fit."
    ),
    "nn linear affine bias rnn gru lstm stack xavier relu softplus squishToProbSimplex": (
        "Write neural nets in JAX, and call them from the translated Python."
    ),
    "SMC ParticleFilter ParticleFilterRejuv PMCMC AsyncPF IncrementalMH": (
        "Use Infer with method: 'MCMC'."
    ),
    """Draw Shape loadImage physics worldWidth worldHeight window document paper GridWorld""": (
        "Browser drawing has no counterpart here. Use viz or display."
    ),
    "editor wpEditor": "The browser editor's storage is absent. Keep the value in a var.",
    "require process fs": "Pass values with --set, and read data with json.read or csv.read.",
    "json.write csv.writeJoint csv.writeMarginals csv.writeDistTable": (
        "Use display, and redirect the output of --json to a file."
    ),
    "kde KDE": "Use viz.density, or a Mixture of Gaussians.",
    """TensorGaussian tensorGaussian TensorLaplace tensorLaplace IspNormal ispNormal LogisticNormal
    logisticNormal MultivariateBernoulli multivariateBernoulli""": (
        "Use DiagCovGaussian, Dirichlet, or repeat with a draw of one number."
    ),
    "query": "Return the values from the model.",
    "webpplEval": "Only a literal string can be evaluated. Write the code in the file.",
    "eval Function": "Write the code in the file.",
    "vizPrint": "Use viz.",
    "_.object": "Use _.zipObject or _.fromPairs.",
    "_.pairs": "Use _.toPairs.",
    "_.pluck": "Use _.map(rows, 'field').",
    "_.contains": "Use _.includes.",
    "_.where": "Use _.filter(rows, {field: value}).",
    "_.findWhere": "Use _.find(rows, {field: value}).",
    ".forEach _.each _.forEach": "Use map(f, array).",
    ".reduce _.reduce": "Use reduce(f, initial, array).",
    ".find .findIndex": "Use find(f, array).",
}
ADVICE = {name: advice for names, advice in _ADVICE.items() for name in names.split()}
_READ_ORDER = (
    "this reads globalStore and then calls a function that changes it, which WebPPL does in the "
    "other order. Give the call's result a name first."
)
_THROUGH_A_FIELD = (
    "WebPPL cannot call its own functions through a field or an index, and gives a wrong answer "
    "if asked to. Name it first: var f = table[key]; f(x)."
)


def _is_read_before_a_store(node: t.Node, flow: Flow) -> bool:
    """WebPPL makes the calls in an expression first, and only then reads `globalStore`."""
    if not flow.has_store or not isinstance(node, t.Binary | t.Array | t.Object | t.Call):
        return False

    def reads(part: t.Node) -> bool:
        if isinstance(part, t.Function) or (isinstance(part, t.Call) and not part.is_native):
            return False
        return t.free_path(part) == "globalStore" or any(map(reads, t.children(part)))

    def stores(part: t.Node) -> bool:
        calls = [n for n in t.walk(part, into_functions=False) if isinstance(n, t.Call)]
        sites = [s for call in calls for n in t.children(call) for s in flow.shape(n).sites]
        effects = [site.effects.shape.strings or () for site in sites if isinstance(site, Closure)]
        return not isinstance(part, t.Function) and any("stores" in found for found in effects)

    after_a_read = list(itertools.dropwhile(lambda part: not reads(part), t.children(node)))[1:]
    return any(map(stores, after_a_read))


def find_problems(program: t.Function, flow: Flow, *, is_refused: bool) -> list[Problem]:
    """What must be refused.

    Nothing is an error in WebPPL until it is evaluated. So what stands in a function that nothing
    can call is left to fail at run time, and so is a misspelt name in a branch.
    """
    visit = _visit(program, flow, is_reached=True, is_branch=False)
    found = list(itertools.islice(visit, MAX_PROBLEMS))
    is_refused = is_refused or len(found) == MAX_PROBLEMS
    is_refused = is_refused or any(is_fatal for _, is_fatal in found)
    return [problem for problem, _ in found] if is_refused else []


def _visit(
    node: t.Node, flow: Flow, is_reached: bool, is_branch: bool
) -> Iterator[tuple[Problem, bool]]:
    parts = list(t.children(node))
    if _is_read_before_a_store(node, flow):
        yield Problem(node.at, _READ_ORDER), is_reached
    if isinstance(node, t.Unary) and node.operator == "typeof" and isinstance(parts[0], t.Name):
        return
    if isinstance(node, t.Function):
        is_reached, is_branch = node in flow.reached, False
    elif isinstance(node, t.Call):
        for message, is_known in _call_problems(node, flow):
            yield Problem(node.at, printable(message)), is_reached or (is_known and flow.is_open)
        if (
            isinstance(node.callee, t.Member)
            and (catalog.callee_name(node.callee) or "")[:1] == "."
        ):
            parts[0] = node.callee.target
    elif path := t.free_path(node):
        root = path.partition(".")[0]
        if catalog.is_whole(path) and not catalog.owns(path):
            is_known = path in ADVICE or root in ADVICE or root.endswith("ERP")
            is_fatal = is_reached and (is_known or not is_branch or path != root)
            is_fatal = is_fatal or (is_known and flow.is_open)
            yield Problem(node.at, printable(_unknown_name(path, root))), is_fatal
        return
    is_choice = isinstance(node, t.If | t.Conditional | t.Logical)
    for index, part in enumerate(parts):
        yield from _visit(part, flow, is_reached, is_branch or (is_choice and index > 0))


def _nearest(name: str, names: Iterable[str]) -> str:
    close = difflib.get_close_matches(name[:60], list(names), n=1, cutoff=0.75)
    return f" Did you mean {close[0]}?" if close else ""


def _unknown_name(path: str, root: str) -> str:
    if advice := ADVICE.get(path) or ADVICE.get(root):
        return f"{path} is not supported. {advice}"
    if root.endswith("ERP"):
        return f"{root} is from an older WebPPL. Write Bernoulli({{p: 0.5}}) and its like."
    nearest = _nearest(path, catalog.FUNCTIONS)
    if root in catalog.ROOTS:
        return f"{path[:60]} is not supported.{nearest}"
    if path != root:
        return (
            f"{path[:60]}: {root[:60]} is not defined. JavaScript packages are not supported: "
            "write the function in a .wppl file, and name that file first."
        )
    return (
        f"{root[:60]} is not defined here.{nearest} Name the .wppl file that defines it first, or "
        "give it a value with --set. (A var inside an if ends with that branch.)"
    )


def _is_one_name(node: t.Node) -> bool:
    path = t.free_path(node)
    return path is not None and catalog.is_whole(path)


def _call_problems(node: t.Call, flow: Flow) -> Iterator[tuple[str, bool]]:
    name = catalog.callee_name(node.callee)

    def is_own_function(part: t.Node) -> bool:
        shape = flow.shapes.get(part)
        return bool(shape) and any(isinstance(site, Closure) for site in flow.shape(part).sites)

    if name in catalog.TAKE_NATIVE_CALLBACKS and any(map(is_own_function, node.arguments)):
        yield f"{name}: {NATIVE_CALLBACK}", False
    elif name is None and isinstance(node.callee, t.Member) and not _is_one_name(node.callee):
        method = f".{node.callee.name}"
        if node.is_native and is_own_function(node.callee):
            yield _THROUGH_A_FIELD, False
        elif not node.callee.computed:
            advice = ADVICE.get(method) or _nearest(method, catalog.METHODS).strip()
            yield f"the method {method[:60]}() is not supported. {advice}".strip(), False
    elif name == ".score" and len(node.arguments) != 1:
        yield "score takes one argument. Older WebPPL wrote score([], x) for score(x).", False
    elif name == "Infer" and node.arguments and isinstance(node.arguments[0], t.Object):
        yield from ((message, True) for message in _option_problems(node.arguments[0].fields()))


def _option_problems(options: dict[str, t.Node]) -> Iterator[str]:
    method = options.get("method")
    if isinstance(method, t.Literal) and method.value not in METHODS:
        advice = ADVICE["Optimize" if method.value == "optimize" else "SMC"]
        yield f"the method {method.value!r:.60} is not supported. {advice}"
    for option, advice in REFUSED_OPTIONS.items():
        if option in options and getattr(options[option], "value", True) is not False:
            yield f"the option {option} is not supported. {advice}"
