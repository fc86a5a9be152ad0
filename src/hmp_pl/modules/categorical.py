"""How likely a discrete action was, and its policy's entropy. Edit it freely: the kernel notices, and steps aside."""

from collections.abc import Sequence

from torch import Tensor

from hmp_pl.modules import categorical_kernel
from hmp_pl.tensors import records


def log_probs_and_entropies(
    logits: Tensor, legal: Tensor, actions: Tensor, head_sizes: Sequence[int]
) -> tuple[list[Tensor], list[Tensor]]:
    """Each [sample], for each head. `logits` and `legal` are [sample, action], and `actions` is [sample, head]."""
    inputs = logits, legal, actions, head_sizes
    return categorical_kernel.serve(by_head, *inputs) or by_head(*inputs)


def by_head(
    logits: Tensor, legal: Tensor, actions: Tensor, head_sizes: Sequence[int]
) -> tuple[list[Tensor], list[Tensor]]:
    log_prob, entropy = [], []
    for head, log_probs in enumerate(records.log_probs_by_head(logits, legal, head_sizes)):
        log_prob.append(log_probs.T.gather(0, actions[None, :, head])[0])
        entropy.append(-(log_probs.T.softmax(dim=0) * log_probs.T).sum(dim=0))
    return log_prob, entropy


categorical_kernel.DEFINITION.remember()
