"""Turns a network's logits into actions. Edit it freely: the kernel notices, and leaves the work to this code."""

from typing import NamedTuple

import numpy as np

from hmp_pl.datamodules.rollout import choosing_kernel
from hmp_pl.envs.protocol import Array
from hmp_pl.errors import RunFailure
from hmp_pl.tensors.records import Resonance


class Choice(NamedTuple):
    actions: Array  # [sample, head]
    log_probs: Array  # [sample, head], under the policy without resonance
    sampled_from: Array  # [sample, action]: the probabilities with resonance


def choose(
    logits: Array,
    legal: Array,
    head_sizes: tuple[int, ...],
    *,
    greedy: Array,
    draws: Array,
    resonance: Resonance | None = None,
    forced: Array | None = None,
) -> Choice:
    """`logits` and `legal` are [sample, action], `greedy` is [sample], and `draws` from [0, 1) are [sample, head].

    Where `forced` [sample, head] is not negative, it is the action.
    """
    shape = len(legal), len(head_sizes)
    if logits.shape != legal.shape:
        raise RunFailure(f"the actor returned logits of shape {logits.shape}; {legal.shape} was expected")
    assert (legal.shape[1], greedy.shape, draws.shape) == (sum(head_sizes), shape[:1], shape)
    inputs = logits, legal, greedy, draws, np.full(shape, -1 if forced is None else forced, np.int64)
    quick = choosing_kernel.serve(choose_by_head, inputs, head_sizes, resonance)
    return Choice(*quick) if quick else choose_by_head(*inputs, head_sizes, resonance)


def choose_by_head(
    logits: Array,
    legal: Array,
    greedy: Array,
    draws: Array,
    forced: Array,
    head_sizes: tuple[int, ...],
    resonance: Resonance | None,
) -> Choice:
    choice = Choice(forced.copy(), np.empty(forced.shape, np.float32), np.empty(legal.shape))
    masked = np.where(legal, logits.astype(np.float64), -np.inf)
    for head, stop in enumerate(np.cumsum(head_sizes)):
        columns = slice(stop - head_sizes[head], stop)
        log_probs = log_softmax(masked[:, columns])
        probs, likeliest = np.exp(log_probs), masked[:, columns].argmax(axis=1)
        if resonance:
            probs = resonate(probs, likeliest, resonance)
        actions = np.where(greedy, likeliest, sample(probs, draws[:, head]))
        actions = np.where(forced[:, head] < 0, actions, forced[:, head])
        choice.actions[:, head], choice.sampled_from[:, columns] = actions, probs
        choice.log_probs[:, head] = log_probs[np.arange(len(actions)), actions]
    return choice


def log_softmax(logits: Array) -> Array:
    top = logits.max(axis=1, keepdims=True)
    if not np.isfinite(top).all():
        raise RunFailure("the policy's output is not finite; try a lower algo.learning_rate")
    return logits - top - np.log(np.exp(logits - top).sum(axis=1, keepdims=True))


def resonate(probs: Array, likeliest: Array, resonance: Resonance) -> Array:
    """Lowers the likeliest action's probability `p` to `(p - eta) / (1 - eta)`, and scales the others to match.

    A share `eta` of the episodes is greedy, so this keeps each agent's marginal about the same.
    """
    is_top = np.arange(probs.shape[1]) == likeliest[:, None]
    others = np.where(is_top, 0, probs)
    rest = others.sum(axis=1, keepdims=True)
    top = np.where(rest > 0, np.clip((1 - rest - resonance.eta) / (1 - resonance.eta), resonance.min_prob, 1), 1)
    return np.where(is_top, top, (1 - top) * others / np.where(rest > 0, rest, 1))


def sample(probs: Array, draws: Array) -> Array:
    """The first action at which the probabilities add up to more than the draw."""
    passed = (probs.cumsum(axis=1) <= draws[:, None]).sum(axis=1)
    last_possible = probs.shape[1] - 1 - (probs[:, ::-1] > 0).argmax(axis=1)
    return np.minimum(passed, last_possible)  # rounding may leave the total below the draw


choosing_kernel.DEFINITION.remember()
