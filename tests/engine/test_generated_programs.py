"""The parallel enumerator against the sequential one, on programs that nobody wrote."""

from engine.programs import Writer, assert_enumerators_agree, every_array_large, load
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rsa_ppl import Infer, explain, limits

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
programs = st.randoms(use_true_random=True).map(lambda random: Writer(random).program())


@settings(seeded, max_examples=400)
@given(programs)
def test_same_values_order_probabilities_and_errors(source):
    assert_enumerators_agree(source)


@settings(seeded, max_examples=100)
@given(programs)
def test_same_when_cut_into_chunks(source):
    usual, limits.max_cells = limits.max_cells, 24
    try:
        assert_enumerators_agree(source)
    finally:
        limits.max_cells = usual


@settings(seeded, max_examples=150)
@given(programs)
def test_same_on_the_routes_for_large_arrays(source):
    with every_array_large():
        assert_enumerators_agree(source)


def test_most_programs_do_run_in_parallel():
    """Else the tests above would compare the sequential enumerator with itself."""
    ran = []

    @settings(seeded, max_examples=100)
    @given(programs)
    def run(source):
        try:
            ran.append(explain(lambda: Infer(load(source)["main"])).parallel)
        except (ValueError, ArithmeticError, TypeError):
            return

    run()
    assert len(ran) > 40
    assert sum(ran) > 0.7 * len(ran)
