"""Sums over the rest of a segment, from which advantages and returns are made."""

from torch import Tensor


def discounted_sums(terms: Tensor, discounts: Tensor) -> Tensor:
    """The sums s[t] = terms[t] + discounts[t] * s[t + 1], with nothing after the last step. All are [time, ...].

    Each round doubles the steps that a sum covers. A round for each step would take long to launch, and to compile.
    """
    sums, discounts, reach = terms.clone(), discounts.clone(), 1
    while reach < len(sums):
        sums[:-reach] += discounts[:-reach] * sums[reach:]
        discounts[:-reach] = discounts[:-reach] * discounts[reach:]
        reach *= 2
    return sums
