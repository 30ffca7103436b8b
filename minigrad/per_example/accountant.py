"""How much privacy DP-SGD spends, by Rényi accounting (chapter 11)."""

import math

import numpy as np

from minigrad.autograd.tensor import Array
from minigrad.ops import logsumexp

# The orders that Opacus tries, so that the two report the same epsilon.
ORDERS = np.concatenate([np.arange(11, 110) / 10, np.arange(12, 64)])


def epsilon(
    sample_rate: float, noise_multiplier: float, steps: int, delta: float
) -> float:
    """The epsilon for which so many steps of DP-SGD are (epsilon, delta)-private.

    Neighbouring data sets differ by one example added or removed. This is an upper
    bound, and it does not fall below about 0.1 however large the noise.

    >>> round(mg.per_example.epsilon(256 / 60000, 1.1, 14063, 1e-5), 2)
    2.6
    """
    check_noise(sample_rate, noise_multiplier)
    if not (steps >= 0 and float(steps).is_integer()):
        raise ValueError(f"steps must be a whole number from 0 up, not {steps}.")
    spent = steps * divergences(sample_rate, noise_multiplier) if steps else None
    return to_epsilon(spent, delta)


def noise_multiplier(
    sample_rate: float, target_epsilon: float, steps: int, delta: float
) -> float:
    """The least noise, to within 0.1%, for which `epsilon` is at most the target.

    >>> round(mg.per_example.noise_multiplier(256 / 60000, 2.6, 14063, 1e-5), 2)
    1.1
    """
    low, high = 1e-2, 1e6
    floor = epsilon(sample_rate, high, steps, delta)
    if not target_epsilon > floor:
        raise ValueError(
            f"No noise gives epsilon {target_epsilon}: at delta {delta} the bound "
            f"cannot go below {floor:.3g}. Ask for a larger epsilon."
        )
    while high > 1.001 * low:
        middle = math.sqrt(low * high)
        if epsilon(sample_rate, middle, steps, delta) <= target_epsilon:
            high = middle
        else:
            low = middle
    return high


def divergences(q: float, sigma: float) -> Array:
    """One step's Rényi divergence at each of the `ORDERS`. Those of steps add up.

    Without the example, the noisy sum is N(0, sigma²) in its direction. With it, that
    is shifted by 1 with probability q. The divergence of order a is the logarithm of
    the mean of (the ratio of the two densities) ** a, divided by a - 1.
    """
    if sigma == 0:
        return np.full(len(ORDERS), np.inf)
    if q == 1 or sigma < 5e-3:  # exact for q = 1; for so little noise, a close bound
        return ORDERS / (2 * sigma**2)
    z = np.arange(-12 * sigma, ORDERS[-1] + 12 * sigma, sigma / 8)
    log_density = -(z**2) / (2 * sigma**2)
    log_ratio = np.logaddexp(math.log1p(-q), math.log(q) + (2 * z - 1) / (2 * sigma**2))
    log_terms = log_density + ORDERS[:, None] * log_ratio
    log_means = logsumexp(log_terms, 1) - logsumexp(log_density)
    return np.asarray(np.maximum(log_means.data, 0) / (ORDERS - 1))


def to_epsilon(spent: Array | None, delta: float) -> float:
    """Each order gives a bound (Balle and others, arXiv:1905.09982); take the best."""
    if not 0 < delta < 1:
        raise ValueError(f"delta must lie between 0 and 1, like 1e-5, not {delta}.")
    if spent is None:
        return 0.0
    bounds = spent + np.log1p(-1 / ORDERS) - np.log(delta * ORDERS) / (ORDERS - 1)
    return max(float(bounds.min()), 0.0)


def check_noise(sample_rate: float, noise_multiplier: float) -> None:
    if not 0 < sample_rate <= 1:
        raise ValueError(
            "sample_rate is the batch size over the number of examples, so it is "
            f"above 0 and at most 1, not {sample_rate}."
        )
    if not 0 <= noise_multiplier < math.inf:
        raise ValueError(f"noise_multiplier must be 0 or more, not {noise_multiplier}.")
