"""MCMC: chooses a kernel and runs its chains."""

from typing import Any

from rsa_ppl.sampling.options import chain_shape, whole_number
from rsa_ppl.sampling.sampler import MAX_ATTEMPTS, Sampler
from rsa_ppl.sampling.samples import Origin, Samples, Tally
from rsa_ppl.sampling.single_site import SingleSite


def mcmc(
    sampler: Sampler,
    *,
    samples: Any = 1000,
    burn: Any = None,
    lag: Any = 0,
    chains: Any = None,
    kernel: Any = None,
    max_attempts: Any = MAX_ATTEMPTS,
) -> Samples:
    chains, length = chain_shape(samples, chains)
    burn = 1000 if burn is None else whole_number("burn", burn, least=0)
    lag = whole_number("lag", lag, least=0)
    chain = SingleSite(sampler, whole_number("max_attempts", max_attempts, least=1))
    tally, steps = Tally(), burn + length * (lag + 1)
    for count in sampler.counting(chains * steps, "steps"):
        step = count % steps
        if step == 0:
            state, kept = chain.start(), None
        state = chain.step(state, tune=step < burn)
        if step >= burn and (step - burn) % (lag + 1) == lag:
            tally.repeat_last() if state is kept else tally.add(state.value)
            kept = state
    return Samples(tally, chains, Origin("MCMC", kernel="MH"))
