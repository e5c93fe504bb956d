import math

import numpy as np
import pytest
from numpyro.diagnostics import effective_sample_size


@pytest.fixture
def assert_mean():
    def check(result, expected, function=float, precision=0.04):
        """Within four standard errors, which are small enough for that to mean something."""
        values = np.array([[function(value) for value in chain] for chain in result.chains], float)
        error = values.std() / math.sqrt(effective_sample_size(values))
        assert error < precision
        assert values.mean() == pytest.approx(expected, abs=4 * error)

    return check
