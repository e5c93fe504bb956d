import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy import special

from rsa_ppl.sampling.gradient.rerolling import reroll

POSITION = jnp.array([0.3, -0.2, 0.7])


def regression(z, n):
    total = 0.0
    for x in np.linspace(-1, 1, n).tolist():
        total = total - ((z[0] * x + z[1] - x * x) / z[2]) ** 2 + x
        total = total + 1.0
    return total


def trials(z, n):
    scores, total = jax.nn.log_softmax(z), 0.0
    for trial in range(n):
        total = total + scores[trial * trial % 3] + special.xlogy(float(trial), z[0])
    return total


def mixture(z, n):
    terms = [special.logsumexp(-((z - x) ** 2) + np.array([0, x, 1.0])) for x in range(n)]
    return sum(jnp.where(term > -3, term, term / 2) for term in terms)


def shared_and_broadcast_sums(z, n):
    total, halfway = 0.0, 0.0
    for step in range(n):
        total = total + (z[step % 3] * step if step % 2 else z * step)
        halfway = total if step == n // 2 else halfway
    return (total * halfway).sum() / n**4


def recurrence(z, n):
    state = z[0]
    for _ in range(n):
        state = jnp.tanh(state * z[2] + z[1])
    return state


@pytest.mark.parametrize(
    "function", [regression, trials, mixture, shared_and_broadcast_sums, recurrence]
)
def test_values_and_gradients_are_kept(function):
    rerolled = reroll(jax.jit(lambda z: function(z, 20)).trace(POSITION))
    found = jax.jit(jax.value_and_grad(rerolled))(POSITION)
    for ours, expected in zip(found, jax.value_and_grad(function)(POSITION, 20)):
        np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("function", [regression, trials, mixture])
def test_the_program_does_not_grow_with_the_loop(function):
    def size(n):
        rerolled = reroll(jax.jit(lambda z: function(z, n)).trace(POSITION))
        return len(jax.make_jaxpr(rerolled)(POSITION).eqns)

    assert size(100) <= size(20) + 5
