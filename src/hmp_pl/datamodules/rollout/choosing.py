"""Turns a team's logits into actions. Edit it freely: the kernel notices, and leaves the work to this code."""

from typing import NamedTuple

import torch
from torch import Tensor

from hmp_pl.datamodules.rollout import choosing_kernel
from hmp_pl.datamodules.rollout.dice import Dice
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.tensors.clipped_normal import ClippedNormal
from hmp_pl.tensors.shapes import pick, place

GREEDY, EPSILON, ETA, MIN_PROB = range(4)  # the last axis of `Rows.ways`


class Rows(NamedTuple):
    """What a team's networks have made of a step."""

    samples: Tensor | None  # the agents that have a row
    logits: Tensor  # [sample, action]
    ways: (
        Tensor  # float64 [sample, 4]: how each one's policy chooses. `GREEDY` is negative if no network filled the row
    )


class Choice(NamedTuple):
    actions: Tensor  # [sample, head]
    log_probs: Tensor  # [sample, head], under the policy without resonance or epsilon; NaN if that is not finite
    sampled_from: Tensor  # [sample, action]: the probabilities with resonance, or a normal's mean and spread


def choose(spec: TeamSpec, rows: Rows, legal: Tensor, resonant: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """The actions and their log-probabilities [env, agent, head], which are 0 for the agents without logits.

    `legal` is [env, agent, action], and `resonant` [env, 1] marks the worlds in which everyone acts greedily.
    """
    inputs = spec, rows, legal, resonant, dice
    return choosing_kernel.serve(by_agent, *inputs) or by_agent(*inputs)


def by_agent(spec: TeamSpec, rows: Rows, legal: Tensor, resonant: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    (samples, logits, ways), shape = rows, legal.shape[:2]
    greedy, draws = ways[:, GREEDY].logical_or(pick(resonant.expand(shape), samples)), pick(dice.actions, samples)
    lapses = torch.full_like(draws, -1)
    if dice.lapses is not None:
        coins, uniform = pick(dice.lapses, samples).split([1, draws.shape[1]], dim=1)
        lapses = torch.where(coins < ways[:, EPSILON, None], uniform, lapses)
    choice = by_sample(spec, logits, pick(legal, samples), greedy[:, None], draws, ways[:, ETA:], lapses)
    actions, log_probs = (place(torch.where(ways[:, :1] >= 0, one, 0), samples, shape) for one in choice[:2])
    return actions, log_probs


def by_sample(
    spec: TeamSpec, logits: Tensor, legal: Tensor, greedy: Tensor, draws: Tensor, resonance: Tensor, lapses: Tensor
) -> Choice:
    """`greedy` is [sample, 1], and `resonance` [sample, 2] holds eta and the least probability, or zeros for none.

    `draws` from [0, 1) are [sample, head]. So are `lapses`, which draw a random action unless they are negative.
    """
    sizes, by_head = list(spec.head_sizes), {}
    for head, (own, allowed) in enumerate(zip(logits.split(sizes, dim=1), legal.split(sizes, dim=1), strict=True)):
        if spec.heads[head].bounds is None:
            by_head[head] = _discrete(own, allowed, greedy, draws[:, head, None], resonance, lapses[:, head, None])
    if ranges := spec.ranges:
        normal, heads = ClippedNormal(logits, legal, ranges), ranges.heads
        actions = normal.action(torch.special.ndtri(torch.where(greedy, 0.5, draws[:, heads].clamp(min=2.0**-53))))
        at_random = torch.from_numpy(ranges.at_random(lapses[:, heads].cpu().numpy())).to(actions.device)
        actions = torch.where((lapses[:, heads] >= 0) & normal.owned, at_random, actions)
        is_finite = logits[:, ranges.columns[:, None] + [0, 1]].isfinite().all(dim=2)
        columns = actions[..., None], torch.where(is_finite, normal.log_prob(actions), torch.nan)[..., None].float()
        by_head |= zip(
            heads.tolist(), map(Choice, *(one.unbind(1) for one in (*columns, normal.parameters()))), strict=True
        )
    return Choice(
        *(torch.cat(column, dim=1) for column in zip(*(by_head[head] for head in range(len(sizes))), strict=True))
    )


def _discrete(logits: Tensor, legal: Tensor, greedy: Tensor, draw: Tensor, resonance: Tensor, lapse: Tensor) -> Choice:
    log_probs = torch.where(legal, logits.double(), -torch.inf).log_softmax(dim=1)
    likeliest = log_probs.argmax(dim=1, keepdim=True)
    probs = resonate(log_probs.exp(), likeliest, eta=resonance[:, :1], min_prob=resonance[:, 1:])
    actions = torch.where(greedy, likeliest, sample(probs, draw))
    actions = torch.where(lapse < 0, actions, sample(legal.double(), lapse))
    return Choice(actions, log_probs.gather(1, actions).float(), probs)


def resonate(probs: Tensor, likeliest: Tensor, *, eta: Tensor, min_prob: Tensor) -> Tensor:
    """Lowers the likeliest action's probability `p` to `(p - eta) / (1 - eta)`, and scales the others to match.

    A share `eta` of the episodes is greedy, so this keeps each agent's marginal about the same.
    """
    is_top = torch.arange(probs.shape[1], device=probs.device) == likeliest
    others = torch.where(is_top, 0, probs)
    rest = others.sum(dim=1, keepdim=True)
    top = torch.where(rest > 0, ((1 - rest - eta) / (1 - eta)).maximum(min_prob), 1)
    return torch.where(is_top, top, (1 - top) * others / torch.where(rest > 0, rest, 1))


def sample(weights: Tensor, draws: Tensor) -> Tensor:
    """[sample, 1]: the first action at which the weights add up to more than the draw's share of them all."""
    sums = weights.cumsum(dim=1)
    return ((weights > 0) & (sums > draws * sums[:, -1:])).int().argmax(dim=1, keepdim=True)


choosing_kernel.DEFINITION.remember()
