"""The policy that logits stand for: how likely an action was, and the entropy."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.tensors.clipped_normal import ClippedNormal, RangeTables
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


class ActionHeads(nn.Module):
    """A team's heads, in single precision. `logits` and `legal` are [sample, action], and `actions` [sample, head]."""

    used: Tensor

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__()
        self.register_buffer("used", torch.from_numpy(spec.used_heads()), persistent=False)
        self.ranges = RangeTables(spec.ranges, double=False) if spec.ranges else None
        self.sizes, self.has_arguments = tuple(spec.head_sizes), bool(spec.has_arguments)
        self.are_continuous = tuple(head.bounds is not None for head in spec.heads)

    def log_prob_and_entropy(
        self, logits: Tensor, legal: Tensor, actions: Tensor, acted: Tensor | None, remainders: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Each [sample]. With continuous heads, `acted` must mark the samples whose actions mean something."""
        if (ranges := self.ranges) is None:
            log_prob, entropy = log_probs_and_entropies(logits, legal, actions, self.sizes)
        else:
            # The actions of the others may lie so far out that no mask would keep the gradient finite.
            assert acted is not None
            normal, heads = ClippedNormal(logits, legal & acted[:, None], ranges), ranges.heads
            actions, rest = actions.float(), None if remainders is None else remainders[:, heads]
            log_prob, entropy = torch.zeros_like(actions), torch.zeros_like(actions)
            log_prob[:, heads], entropy[:, heads] = normal.log_prob(actions[:, heads], rest), normal.entropy()
            if ranges.discrete_sizes:
                columns, heads = ranges.discrete_columns, ranges.discrete_heads
                log_prob[:, heads], entropy[:, heads] = log_probs_and_entropies(
                    logits[:, columns], legal[:, columns], actions[:, heads].long(), ranges.discrete_sizes
                )
        if self.has_arguments:  # an argument counts only with the actions that take it
            used = self.used[actions[:, 0].long()]
            log_prob, entropy = log_prob * used, entropy * used
        return log_prob.sum(dim=1), entropy.sum(dim=1)

    def choose(self, logits: Tensor, legal: Tensor, draws: Tensor | None) -> Tensor:
        """For an actor with a distribution of its own. Without `draws` [sample, head] it is greedy."""
        picks = []
        for head, log_probs in enumerate(log_probs_by_head(logits, legal, self.sizes)):
            sums = log_probs.exp().cumsum(dim=1)
            picks.append(log_probs if draws is None else (sums >= draws[:, head, None] * sums[:, -1:]).byte())
        actions = torch.stack([pick.argmax(dim=1) for pick in picks], dim=1)
        if (ranges := self.ranges) is not None:
            noise = None if draws is None else torch.special.ndtri(draws[:, ranges.heads])
            actions = actions.float().index_copy(1, ranges.heads, ClippedNormal(logits, legal, ranges).action(noise))
        return actions

    def encode(self, actions: Tensor) -> Tensor:
        """[..., action], as a network's input: one-hot, or for a continuous head its value in units and a 1."""
        if self.ranges is not None:
            actions = actions.index_copy(-1, self.ranges.heads, self.to_units(actions[..., self.ranges.heads]))
        parts = [
            nn.functional.pad(one, (0, 1), value=1.0) if is_continuous else one == torch.arange(size, device=one.device)
            for one, size, is_continuous in zip(actions.split(1, dim=-1), self.sizes, self.are_continuous, strict=True)
        ]
        return torch.cat([part.float() for part in parts], dim=-1)

    def to_units(self, values: Tensor) -> Tensor:
        """From the continuous heads' actions [..., head] to the scale on which their bounds are -1 and 1."""
        assert self.ranges is not None
        _, _, centre, scale, _ = self.ranges.nearest
        return (values - centre) / scale

    def from_units(self, values: Tensor) -> Tensor:
        assert self.ranges is not None
        low, high, centre, scale, _ = self.ranges.nearest
        return (centre + scale * values).clamp(low, high)
