"""Central mode: the workers' worlds behind the environment protocol, at one round trip a step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.datamodules.remote.shares import join_observations
from hmp_pl.datamodules.remote.worker import Start, Views
from hmp_pl.datamodules.remote.worker_pool import WorkerPool
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, EnvSpec, EpisodeResults, StepResult, TeamActions, TeamFeedback


def _part_of(given: TeamActions, share: slice) -> TeamActions:
    actions = None if given.actions is None else given.actions[share]
    return TeamActions(actions, {name: worlds[share] for name, worlds in given.scripted.items()})


class RemoteEnv:
    """A lost worker's episodes are cut short, as those of a lost Unreal server are."""

    def __init__(self, workers: WorkerPool, spec: EnvSpec) -> None:
        self._workers, self.spec, self.num_envs = workers, spec, workers.shares[-1].stop
        self._seed = self._first_world = self._steps = 0
        self._views: Views = {}
        self._stage: float | None = None

    def _starts(self, seed: int) -> list[Start]:
        return [(seed, self._first_world + share.start) for share in self._workers.shares]

    def _restarts(self) -> list[Start]:
        return self._starts(streams.derive_seed(self._seed, "replacement", self._steps))

    def _take_views(self, parts: Sequence[Views]) -> None:
        self._views |= {team: join_observations([part[team] for part in parts]) for team in parts[0]}

    def reset(self, seed: int, first_world: int = 0) -> None:
        self._seed, self._first_world, self._steps, self._views = seed, first_world, 0, {}
        self._workers.ask("reset", [(start, []) for start in self._starts(seed)])

    def observe(self, team: int) -> Observation[Array]:
        if team not in self._views:
            self._take_views(self._workers.ask("observe", [(start, [team]) for start in self._restarts()]))
        return self._views[team]

    def set_stage(self, stage: float | None) -> None:
        if stage is not None or self._stage is not None:  # also an unchanged one, since a worker may be new
            self._workers.ask_alike("set_stage", stage)
        self._stage = stage

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        # The teams that act now will want to see what follows, so that comes back with the result.
        teams, shares = [team for team, given in enumerate(actions) if given.actions is not None], self._workers.shares
        before = {team: self.observe(team) for team in teams}
        requests = [
            (start, teams, [_part_of(given, share) for given in actions])
            for start, share in zip(self._restarts(), shares, strict=True)
        ]
        replies = self._workers.ask("step", requests)
        self._steps, self._views = self._steps + 1, {}
        self._take_views([views for _, views in replies])
        results = [result or self._lost(share) for (result, _), share in zip(replies, shares, strict=True)]
        feedback = tuple(
            self._feedback([result.teams[team] for result in results], before.get(team)) for team in range(len(actions))
        )
        cut = np.concatenate([result.cut + share.start for result, share in zip(results, shares, strict=True)])
        return StepResult(feedback, self._ended([result.ended for result in results]), cut)

    def _lost(self, share: slice) -> StepResult:
        shapes = [(share.stop - share.start, team.num_agents) for team in self.spec.teams]
        teams = [TeamFeedback(np.zeros(one, np.float32), np.zeros(one, bool), np.ones(one, bool)) for one in shapes]
        none, by_team = np.zeros(0, np.int64), np.zeros((0, len(teams)), np.int64)
        ended = EpisodeResults(none, by_team.astype(float), by_team.astype(float), by_team, none, ())
        return StepResult(tuple(teams), ended, np.arange(shapes[0][0]))

    def _feedback(self, parts: Sequence[TeamFeedback], before: Observation[Array] | None) -> TeamFeedback:
        """A lost world's last known observation is its final one. In the other worlds that only fills the gap."""
        reward, terminated, truncated = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("reward", "terminated", "truncated")
        )
        if before is None or not truncated.any():
            return TeamFeedback(reward, terminated, truncated)
        final = before.map(np.copy)
        for part, share in zip(parts, self._workers.shares, strict=True):
            for name, block in part.final_observation.blocks.items() if part.final_observation else ():
                final.blocks[name][share] = block
        return TeamFeedback(reward, terminated, truncated, final)

    def _ended(self, parts: Sequence[EpisodeResults]) -> EpisodeResults:
        names = ("score", "returns", "ranking", "length")
        worlds = [part.worlds + share.start for part, share in zip(parts, self._workers.shares, strict=True)]
        return EpisodeResults(
            worlds=np.concatenate(worlds),
            end_reasons=tuple(reason for part in parts for reason in part.end_reasons),
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
        )

    def state_dict(self) -> dict[str, Any]:
        return {"workers": self._workers.ask_alike("env_state"), "steps": self._steps}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._workers.ask("restore_env", [(part,) for part in state["workers"]])
        self._steps, self._views = state["steps"], {}

    def close(self) -> None:
        self._workers.close()
