import pytest

from toedac.experience.rates import newcombe, weighted, wilson


def test_rare_choices_weigh_more_and_shrink_the_effective_size():
    # Weights of 1.25 and 5: they sum to 50 + 50, and their squares to 62.5 + 250.
    draws = [(0.8, True)] * 40 + [(0.2, False)] * 10
    assert weighted(draws) == (0.5, wilson(16, 32), 32)


def test_there_is_no_estimate_below_an_effective_size_of_ten():
    assert weighted([(0.3, True)] * 10).rate == 1
    assert weighted([(0.3, True)] * 9) == (None, None, 9)
    assert weighted([(0.9, True)] * 30 + [(0.01, False)]).rate is None


@pytest.mark.parametrize(
    ("first", "second", "interval"),
    [((48, 80), (56, 70), (0.0524, 0.3339)), ((0, 20), (0, 10), (-0.1611, 0.2775))],
)
def test_the_interval_on_a_difference_is_newcombes(first, second, interval):
    assert newcombe(first, second) == pytest.approx(interval, abs=2e-4)
    assert newcombe(second, first) == pytest.approx((-interval[1], -interval[0]), abs=2e-4)
