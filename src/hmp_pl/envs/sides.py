"""Lets one policy train on both sides of a two-team game."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.cpu._rows import copy_rows
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env, StepResult, TeamActions, TeamFeedback, pause, set_stage
from hmp_pl.envs.saved import restore


def _pick(swapped: Array, own: Array, other: Array) -> Array:
    return np.where(swapped.reshape(-1, *[1] * (own.ndim - 1)), other, own)


def _pick_observation(
    swapped: Array, own: Observation[Array], other: Observation[Array], threads: int = 1
) -> Observation[Array]:
    picked = own.map(lambda block: np.empty(block.shape, block.dtype))
    targets = picked.blocks
    for source, rows in (own, np.flatnonzero(~swapped)), (other, np.flatnonzero(swapped)):
        sources = [getattr(source, name) for name in targets]
        copy_rows(sources, list(targets.values()), source_rows=rows, target_rows=rows, threads=threads)
    return picked


class DrawnSides:
    """Its teams are seats, and each episode draws which of the inner teams a seat plays.

    So a policy keeps one seat, and acts in all its worlds with one call. The two teams' specs must fit each other.
    """

    def __init__(self, env: Env, threads: int = 1) -> None:
        self._env, self._threads, self.num_envs = env, threads, env.num_envs
        shared = tuple(name for name in env.spec.scripts_of(0) if name in env.spec.scripts_of(1))
        self.spec = replace(env.spec, scripts=(shared, shared))
        self._keys = np.zeros(env.num_envs, np.uint64)
        self._episodes = np.zeros(env.num_envs, np.int64)
        self._views: list[Observation[Array]] = []  # of the inner teams, for the present step
        self._draw()

    def _draw(self) -> None:
        """`swapped` [env] marks the worlds in which seat 0 plays team 1."""
        self.swapped = streams.uniform(streams.fold(self._keys, self._episodes), 1)[:, 0] < 0.5
        self._views = []

    def reset(self, seed: int, first_world: int = 0) -> None:
        self._env.reset(seed, first_world)
        self._keys[:] = streams.fold(streams.derive_seed(seed, "sides"), first_world + np.arange(self.num_envs))
        self._episodes[:] = 0
        self._draw()

    def observe(self, team: int) -> Observation[Array]:
        self._views = self._views or [self._env.observe(0), self._env.observe(1)]
        return _pick_observation(self.swapped, self._views[team], self._views[1 - team], self._threads)

    def pause(self, worlds: Array) -> bool:
        return pause(self._env, worlds)

    def set_stage(self, stage: float | None) -> None:
        set_stage(self._env, stage)

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        swapped = self.swapped
        result = self._env.step([self._actions(swapped, actions[team], actions[1 - team]) for team in (0, 1)])
        ended, teams = result.ended, result.teams
        self._episodes[np.concatenate([ended.worlds, result.cut])] += 1
        self._draw()
        by_seat: dict[str, Any] = {
            name: _pick(swapped[ended.worlds], getattr(ended, name), getattr(ended, name)[:, ::-1])
            for name in ("score", "returns", "ranking")
        }
        feedback = tuple(self._feedback(swapped, teams[seat], teams[1 - seat]) for seat in (0, 1))
        return StepResult(feedback, replace(ended, **by_seat), result.cut)

    @staticmethod
    def _actions(swapped: Array, own: TeamActions, other: TeamActions) -> TeamActions:
        nowhere = np.zeros_like(swapped)
        scripted = {
            name: np.where(swapped, other.scripted.get(name, nowhere), own.scripted.get(name, nowhere))
            for name in sorted({*own.scripted, *other.scripted})
        }
        given = [seat.actions for seat in (own, other) if seat.actions is not None]
        if not given:
            return TeamActions(None, scripted)
        first, second = (np.zeros_like(given[0]) if seat.actions is None else seat.actions for seat in (own, other))
        return TeamActions(_pick(swapped, first, second), scripted)

    @staticmethod
    def _feedback(swapped: Array, own: TeamFeedback, other: TeamFeedback) -> TeamFeedback:
        # A team without a final observation has no truncated agent, so the other's can stand in for it.
        finals = [team.final_observation for team in (own, other) if team.final_observation is not None]
        return TeamFeedback(
            _pick(swapped, own.reward, other.reward),
            _pick(swapped, own.terminated, other.terminated),
            _pick(swapped, own.truncated, other.truncated),
            _pick_observation(swapped, finals[0], finals[-1]) if finals else None,
        )

    def state_dict(self) -> dict[str, Any]:
        return {"env": self._env.state_dict(), "keys": self._keys.copy(), "episodes": self._episodes.copy()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        restore({"keys": self._keys, "episodes": self._episodes}, state)
        self._env.load_state_dict(state["env"])
        self._draw()

    def close(self) -> None:
        self._env.close()
