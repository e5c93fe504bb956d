"""MCMC: NumPyro's NUTS where the model is smooth, and single-site steps for any other."""

from typing import Any

from rsa_ppl.core.errors import ModelError, name_of
from rsa_ppl.sampling.options import Schedule, chain_shape, read_kernel, whole_number
from rsa_ppl.sampling.sampler import Sampler
from rsa_ppl.sampling.samples import Origin, Samples, Tally
from rsa_ppl.sampling.single_site import SingleSite

_LEAST_BURN = 1000
_BURN_PER_DRAW = 100


def mcmc(
    sampler: Sampler,
    *,
    samples: Any = 1000,
    burn: Any = None,
    lag: Any = 0,
    chains: Any = None,
    kernel: Any = None,
    max_attempts: Any = None,
) -> Samples:
    """Samples of the posterior. Each chain drops `burn` steps, then `lag` before each sample."""
    burn = None if burn is None else whole_number("burn", burn, least=0)
    schedule = Schedule(*chain_shape(samples, chains), burn, whole_number("lag", lag, least=0))
    kernel = read_kernel(kernel)
    chain = SingleSite(sampler, max_attempts)
    if kernel.name == "MH":
        return _single_site(sampler, chain, schedule, "kernel='MH' was asked for")
    # It imports `Infer`, which imports this package.
    from rsa_ppl.sampling.gradient.hamiltonian import Unsuited, sample_by_gradient

    try:
        if sampler.query.trace is not None:
            raise Unsuited("it runs under a JAX transformation")
        if sampler.is_nested and kernel.name is None:
            raise Unsuited("it is inside another Infer, and would be compiled in every world")
        return sample_by_gradient(sampler, chain, schedule, kernel)
    except Unsuited as unsuited:
        reason = str(unsuited)
    if kernel.name is not None:
        raise ModelError(
            f"{kernel.name} cannot sample {name_of(sampler.model)}, because {reason}. "
            "Leave out `kernel`, or use kernel='MH'."
        )
    return _single_site(sampler, chain, schedule, reason)


def _single_site(sampler: Sampler, chain: SingleSite, schedule: Schedule, reason: str) -> Samples:
    chains, length, burn, lag = schedule
    if burn is None:
        burn = max(_LEAST_BURN, _BURN_PER_DRAW * len(chain.start().sites))
    tally, steps = Tally(), burn + length * (lag + 1)
    for count in sampler.counting(chains * steps, "steps"):
        step = count % steps
        if step == 0:
            state, kept = chain.start(), None
        state = chain.step(state, tune=step < burn)
        if step >= burn and (step - burn) % (lag + 1) == lag:
            tally.repeat_last() if state is kept else tally.add(state.value)
            kept = state
    return Samples(tally, chains, Origin("MCMC", kernel="MH", reason=reason))
