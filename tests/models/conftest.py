import pytest

from rsa_ppl import sample


@pytest.fixture
def ask(infer):
    """Calls an agent, and all the agents below it, under each enumerator."""
    return lambda agent, *args, **kwargs: infer(lambda: sample(agent(*args, **kwargs)))
