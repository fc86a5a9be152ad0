"""A batched environment behind the protocol of numpy arrays, for Ray's workers and for a loop of the user's own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hmp_pl.datamodules.batched.worlds import BatchedWorlds
from hmp_pl.datamodules.rollout.worlds import LENGTH, RANKING, REASON, RETURN, SCORE, Moves
from hmp_pl.envs.batched import BatchedSettings
from hmp_pl.envs.legal import first_legal, require_actions
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, EpisodeResults, StepResult, TeamActions, TeamFeedback
from hmp_pl.errors import UserError
from hmp_pl.tensors.records import bytes_per_step

MAX_ROLLOUT_GIB = 16


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().numpy().copy()


class BatchedEnv:
    """A match plays its `own_worlds` directly."""

    def __init__(self, settings: BatchedSettings, device: str, rollout_steps: int) -> None:
        self.own_worlds = worlds = BatchedWorlds(settings, device)
        self.spec, self.num_envs = worlds.spec, worlds.num_envs
        gib = self.num_envs * rollout_steps * sum(bytes_per_step(team, 0) for team in self.spec.teams) / 2**30
        if gib > MAX_ROLLOUT_GIB:
            raise UserError(
                f"an update of {settings.name} would take {gib:,.1f} GiB, and the limit is {MAX_ROLLOUT_GIB}; "
                "lower env.num_envs or rollout.steps"
            )
        if settings.backend == "batched":  # a trial step, so that a mistake is named before training starts
            self.reset(0)
            legal = [self.observe(team).legal for team in range(len(self.spec.teams))]
            self.step(list(map(TeamActions, map(first_legal, legal, self.spec.teams))))

    def reset(self, seed: int, first_world: int = 0) -> None:
        self.own_worlds.reset(seed, first_world)

    def observe(self, team: int) -> Observation[Array]:
        return self.own_worlds.observe(team).map(_array)

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        worlds, views = self.own_worlds, list(map(self.observe, range(len(self.spec.teams))))
        chosen = require_actions(actions, views, self.spec.teams)
        typed = (one.astype(team.action_dtype) for one, team in zip(chosen, self.spec.teams, strict=True))
        outcome = worlds.step([Moves(torch.tensor(one, device=worlds.device), {}) for one in typed])
        ended = np.flatnonzero(_array(outcome.ended))
        results = _array(outcome.results)[ended]
        whole = results.astype(np.int64)
        reasons = tuple(map(worlds.end_word, whole[:, 0, REASON]))
        teams = tuple(
            TeamFeedback(_array(reward), _array(terminated), _array(truncated), final.map(_array) if final else None)
            for reward, terminated, truncated, final in outcome.teams
        )
        columns = results[..., SCORE], results[..., RETURN], whole[..., RANKING], whole[:, 0, LENGTH]
        return StepResult(teams, EpisodeResults(ended, *columns, reasons))

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Its state is not saved, which `spec.saves_state` says."""

    def close(self) -> None:
        getattr(self.own_worlds.source, "close", lambda: None)()
