"""Plays episodes to score a plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from hmp_pl import streams
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.protocol import Array, Env
from hmp_pl.evaluation.trajectories import Trajectories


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


def play_episodes(env: Env, plan: Plan, *, seed: int, episodes: int, kept: Trajectories | None = None) -> Outcomes:
    """Episode `i` is the first of world `i`.

    Counting whichever episodes finish first would favour short ones. This way the result is also independent of how
    many worlds `env` holds. `kept` is shown every step of these episodes, and of no other.
    """
    assert not env.spec.endless, "its episodes would never end"
    per_team = (episodes, len(env.spec.teams))
    outcomes = Outcomes(
        score=np.zeros(per_team),
        returns=np.zeros(per_team),
        ranking=np.zeros(per_team, np.int64),
        length=np.zeros(episodes, np.int64),
        end_reasons=np.zeros(episodes, object),
    )
    plan = plan.packed()
    with seeded_torch(seed):
        for first in range(0, episodes, env.num_envs):
            match = Match(env, seed, plan, first_world=first)
            running = first + np.arange(env.num_envs) < episodes
            while running.any():
                match.play_only(running)
                decisions, worlds = match.decide(plan), np.flatnonzero(running)
                if kept:
                    kept.before_step(decisions, worlds)
                result = match.step(decisions, plan)
                if kept:
                    kept.after_step(result, worlds, first + worlds)
                ended = result.ended
                counted = running[ended.worlds]
                for name, column in vars(outcomes).items():
                    column[first + ended.worlds[counted]] = np.asarray(getattr(ended, name))[counted]
                running[ended.worlds] = False
    return outcomes
