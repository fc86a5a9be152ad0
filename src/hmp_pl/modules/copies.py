"""Finds the copies that a learner has made of its networks, such as a target network."""

from collections.abc import Iterator

import torch
from torch import nn


def _is_copy(module: nn.Module, original: nn.Module) -> bool:
    """Two layers can start with the same constant by chance, but never with the same random weights."""
    if type(module) is not type(original):
        return False
    ours, theirs = dict(module.named_parameters()), dict(original.named_parameters())
    are_equal = ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)
    return are_equal and any(len(weights.unique()) > 1 for weights in ours.values())


def copies_in(learner: nn.Module, policy: nn.Module) -> list[tuple[nn.Module, nn.Module]]:
    """Pairs of a copy outside `policy` and its original, in a learner that has not yet been trained."""
    originals = list(policy.modules())

    def search(parent: nn.Module) -> Iterator[tuple[nn.Module, nn.Module]]:
        for module in parent.children():
            if module in originals:
                continue
            if (original := next((one for one in originals if _is_copy(module, one)), None)) is not None:
                yield module, original
            else:
                originals.append(module)
                yield from search(module)

    return list(search(learner))
