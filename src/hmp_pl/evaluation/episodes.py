"""Plays episodes to score a plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hmp_pl import streams
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.datamodules.rollout.worlds import LENGTH, RANKING, REASON, RETURN, SCORE
from hmp_pl.envs.protocol import Array
from hmp_pl.evaluation.trajectories import Trajectories

_STEPS_AT_ONCE = 16  # between which a GPU is asked whether any episode is still under way


@dataclass(frozen=True)
class Outcomes:
    """One row per episode."""

    score: Array  # [episode, team]
    returns: Array  # [episode, team]
    ranking: Array  # [episode, team]
    length: Array  # [episode]
    end_reasons: Array  # [episode]


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Makes play repeatable for an actor that draws from torch's own generator, which is then put back as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(streams.derive_seed(seed, "torch"))
        yield


def play_episodes(match: Match, plan: Plan, *, seed: int, episodes: int, kept: Trajectories | None = None) -> Outcomes:
    """Episode `i` is the first of world `i`.

    Counting whichever episodes finish first would favour short ones. This way the result is also independent of how
    many worlds the match holds. `kept` is shown every step of these episodes, and of no other.
    """
    worlds, found = match.worlds, []
    assert not worlds.spec.endless, "its episodes would never end"

    def play_on() -> Tensor:
        """The results [env, team, 5] of the episodes that end, and zeros elsewhere."""
        results = torch.zeros(worlds.num_envs, len(match.seats), 5, dtype=torch.float64, device=worlds.device)
        for _ in range(_STEPS_AT_ONCE):
            decisions = match.decide()
            if kept:
                kept.before_step(decisions, match.wanted)
            outcome = match.step(decisions)
            if kept:
                kept.after_step(outcome, first)
            results = torch.where((outcome.ended & match.wanted)[:, None, None], outcome.results, results)
            match.play_only(match.wanted & ~outcome.ended)
            if not match.capture.is_on and not match.wanted.any():
                break
        return results

    with seeded_torch(seed):
        for first in range(0, episodes, worlds.num_envs):
            match.start(seed, plan, first).play_only(torch.arange(first, first + worlds.num_envs) < episodes)
            found.append(np.zeros((worlds.num_envs, len(match.seats), 5)))
            while match.wanted.any():
                found[-1] += match.run(play_on, _STEPS_AT_ONCE).cpu().numpy()
                match.require_finite()
    results = np.concatenate(found)[:episodes]
    whole = results.astype(np.int64)
    reasons = np.array(list(map(worlds.end_word, whole[:, 0, REASON].tolist())), object)
    return Outcomes(results[..., SCORE], results[..., RETURN], whole[..., RANKING], whole[:, 0, LENGTH], reasons)
