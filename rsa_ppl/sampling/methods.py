"""Where `Infer` hands a model to a sampling method."""

from collections.abc import Callable
from typing import Any

from rsa_ppl.sampling.independent import forward, rejection
from rsa_ppl.sampling.mcmc import mcmc
from rsa_ppl.sampling.options import check_names
from rsa_ppl.sampling.sampler import sampling
from rsa_ppl.sampling.samples import Samples

_METHODS: dict[str, Callable[..., Samples]] = {
    "forward": forward,
    "rejection": rejection,
    "MCMC": mcmc,
}


def infer_by_sampling(
    model: Callable[[], Any], method: str, *, seed: int | None = None, **options: Any
) -> Samples:
    check_names(f"the method {method!r}", options, _METHODS[method], infer_by_sampling)
    with sampling(model, seed) as sampler:
        return _METHODS[method](sampler, **options)
