"""How likely a discrete action was, and its policy's entropy."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hmp_pl.tensors.records import log_probs_by_head


def log_probs_and_entropies(
    logits: Tensor, legal: Tensor, actions: Tensor, head_sizes: Sequence[int]
) -> tuple[Tensor, Tensor]:
    """Both are [sample, head], as `actions` is. `logits` and `legal` are [sample, action]."""
    log_prob, entropy = [], []
    for head, log_probs in enumerate(log_probs_by_head(logits, legal, head_sizes)):
        by_action = log_probs.T  # as it lies in memory
        log_prob.append(by_action.gather(0, actions[None, :, head])[0])
        entropy.append(-(by_action.softmax(dim=0) * by_action).sum(dim=0))
    return torch.stack(log_prob, dim=1), torch.stack(entropy, dim=1)
