"""The diagnostic games behind the environment protocol."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from hmp_pl import streams
from hmp_pl.envs.diagnostic.games import GAMES
from hmp_pl.envs.kind import EnvKind, Stored
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import (
    ActionHead,
    Array,
    Env,
    EnvSpec,
    EpisodeResults,
    StepResult,
    TeamActions,
    TeamFeedback,
    TeamSpec,
)
from hmp_pl.envs.saved import restore
from hmp_pl.errors import UserError
from hmp_pl.schema.settings import Count, Settings


class DiagnosticSettings(Settings):
    kind: Literal["diagnostic"]
    name: str
    game: Literal["two_step", "math_game", "agreement"]
    backend: Literal["native"]
    num_envs: Annotated[Count, Field(le=65_536)]

    @property
    def max_env_steps_per_update(self) -> int:
        return 500_000


class DiagnosticEnv:
    """All worlds start and end together."""

    def __init__(self, settings: DiagnosticSettings) -> None:
        self._game = game = GAMES[settings.game]
        self.num_envs = settings.num_envs
        head, stages = ActionHead.numbered(game.num_actions), game.num_stages
        team = TeamSpec((0,) * game.num_agents, ("agent",), 0, 0, 0, stages, stages, (head,))
        self.spec = EnvSpec((team,), "return", return_outlives_agent=False)
        self.reset(0)

    def reset(self, seed: int, first_world: int = 0) -> None:
        self._keys = streams.fold(seed, first_world + np.arange(self.num_envs))
        self._stage, self._returns = np.zeros(self.num_envs, np.int64), np.zeros(self.num_envs)
        self._steps = np.zeros(1, np.int64)

    def observe(self, team: int) -> Observation[Array]:
        view, stage = self.spec.teams[0].blank(self.num_envs), np.eye(self._game.num_stages)[self._stage]
        view.alive[:], view.own[:], view.state[:] = True, stage[:, None] * self._game.shows_stage, stage
        return view

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        game, agents = self._game, (self.num_envs, self._game.num_agents)
        given = actions[0].actions
        if given is None or given.shape != (*agents, 1) or given.min() < 0 or given.max() >= game.num_actions:
            raise UserError(f"the actions should have the shape {(*agents, 1)}, and lie in 0 to {game.num_actions - 1}")
        draw = streams.uniform(streams.fold(self._keys, self._steps), 1)[:, 0]
        reward, self._stage = game.play(self._stage, given[..., 0], draw)
        self._returns += reward
        self._steps += 1
        is_over = self._steps[0] % game.length == 0
        worlds = np.arange(self.num_envs if is_over else 0)
        returns, lengths = self._returns[worlds, None], np.full(len(worlds), game.length)
        ended = EpisodeResults(worlds, returns, returns, np.full(returns.shape, -1), lengths, ("over",) * len(worlds))
        self._stage[worlds], self._returns[worlds] = 0, 0
        shared = reward[:, None].astype(np.float32).repeat(game.num_agents, axis=1)
        return StepResult((TeamFeedback(shared, np.full(agents, is_over), np.zeros(agents, np.bool_)),), ended)

    def _arrays(self) -> dict[str, Array]:
        return {"keys": self._keys, "stage": self._stage, "returns": self._returns, "steps": self._steps}

    def state_dict(self) -> dict[str, Any]:
        return {name: array.copy() for name, array in self._arrays().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        restore(self._arrays(), state)

    def close(self) -> None: ...


class DiagnosticKind(EnvKind[DiagnosticSettings]):
    def open(self, settings: DiagnosticSettings, *, threads: int, log_dir: Path | None, rollout_steps: int) -> Env:
        return DiagnosticEnv(settings)

    def has_one_team(self, stored: Stored) -> bool:
        return True
