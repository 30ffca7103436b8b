import pytest
from opacus.accountants import RDPAccountant

from minigrad import per_example


@pytest.mark.filterwarnings("ignore:Optimal order")
@pytest.mark.parametrize("rate", [1e-4, 0.004, 0.05, 0.5, 1])
@pytest.mark.parametrize("noise", [0.1, 0.4, 0.8, 1.5, 6, 40])
def test_epsilon_is_within_one_percent(rate, noise):
    for steps, delta in [(1, 1e-5), (300, 1e-3), (20_000, 1e-8)]:
        accountant = RDPAccountant()
        accountant.history = [(noise, rate, steps)]
        expected = accountant.get_epsilon(delta)
        assert per_example.epsilon(rate, noise, steps, delta) == pytest.approx(
            expected, rel=0.01
        )
