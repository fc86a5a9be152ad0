"""Worlds as a match sees them, in tensors of fixed shapes; and the adapter for those that live on the host."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from hmp_pl.envs.legal import first_legal
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env, EnvSpec, TeamActions, pause, set_stage
from hmp_pl.envs.uhmap.task.settings import RewardSettings

# The last axis of `Outcome.results`. A ranking is 0 for a win, 1 for a loss and -1 for a draw, and a reason is a code.
SCORE, RETURN, RANKING, LENGTH, REASON = range(5)


class Moves(NamedTuple):
    """What one team does. In the worlds that `scripted` marks, that script of the environment's plays instead."""

    actions: Tensor | None  # [env, agent, head]
    scripted: dict[str, Tensor]  # [env]


class Feedback(NamedTuple):
    """One team's, as in `TeamFeedback`."""

    reward: Tensor  # [env, agent]
    terminated: Tensor
    truncated: Tensor
    final_observation: Observation[Tensor] | None = None


@dataclass(frozen=True)
class Outcome:
    teams: list[Feedback]
    ended: Tensor  # [env]: an episode has its result
    restarted: Tensor  # [env]: that, or it was cut short without one
    results: Tensor  # float64 [env, team, 5], which count where an episode ended
    other_rewards: list[list[Tensor]] = field(default_factory=list)  # for each of the plan's and team, [env, agent]


class Worlds(Protocol):
    """Between `configure` and the next one, a step waits for nothing, unless the worlds are on the host."""

    spec: EnvSpec
    num_envs: int
    device: torch.device
    on_host: bool

    def configure(self, stage: float | None, other_rewards: Sequence[RewardSettings]) -> None: ...

    def reset(self, seed: int, first_world: int) -> None: ...

    def observe(self, team: int) -> Observation[Tensor]:
        """The next step may overwrite its tensors."""

    def step(self, moves: Sequence[Moves]) -> Outcome: ...

    def play_only(self, wanted: Tensor) -> None:
        """Until the next reset, the worlds that `wanted` [env] leaves out are not looked at or given legal actions."""

    def end_word(self, reason: int) -> str: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: Mapping[str, Any]) -> None: ...


def _shared(array: Array) -> Tensor:
    return torch.from_numpy(np.require(array, requirements="W"))


class HostWorlds:
    """Any environment of numpy arrays: Unreal's servers, the realm, other people's games, and Ray's workers."""

    device, on_host = torch.device("cpu"), True

    def __init__(self, env: Env) -> None:
        self._env, self.spec, self.num_envs = env, env.spec, env.num_envs
        self._reasons: dict[str, int] = {}
        self._unplayed: Array | None = None  # worlds that run on although nobody wants them

    def configure(self, stage: float | None, other_rewards: Sequence[RewardSettings]) -> None:
        assert not other_rewards, "only the simulator reports the facts to pay them from"
        set_stage(self._env, stage)

    def reset(self, seed: int, first_world: int) -> None:
        self._env.reset(seed, first_world)
        self._unplayed = None

    def observe(self, team: int) -> Observation[Tensor]:
        return self._env.observe(team).map(_shared)

    def play_only(self, wanted: Tensor) -> None:
        others = ~wanted.numpy()
        self._unplayed = None if pause(self._env, others) else others

    def _actions(self, team: int, moves: Moves) -> TeamActions:
        actions = None if moves.actions is None else moves.actions.numpy()
        if actions is not None and (unplayed := self._unplayed) is not None:
            actions[unplayed] = first_legal(self._env.observe(team).legal[unplayed], self.spec.teams[team])
        return TeamActions(actions, {name: worlds.numpy() for name, worlds in moves.scripted.items()})

    def step(self, moves: Sequence[Moves]) -> Outcome:
        result = self._env.step([self._actions(team, given) for team, given in enumerate(moves)])
        ended, results = result.ended, np.zeros((self.num_envs, len(moves), 5))
        flags = np.zeros((2, self.num_envs), np.bool_)
        flags[:, ended.worlds] = flags[1, result.cut] = True
        if len(ended.worlds):
            reasons = np.array([self._reasons.setdefault(word, len(self._reasons)) for word in ended.end_reasons])
            columns = ended.score, ended.returns, ended.ranking, ended.length[:, None], reasons[:, None]
            results[ended.worlds] = np.stack(np.broadcast_arrays(*columns), axis=2)
        teams = [
            Feedback(
                torch.from_numpy(team.reward.astype(np.float32)),
                torch.from_numpy(team.terminated.copy()),
                torch.from_numpy(team.truncated.copy()),
                team.final_observation.map(torch.tensor) if team.final_observation else None,
            )
            for team in result.teams
        ]
        return Outcome(teams, *map(torch.from_numpy, (*flags, results)))  # type: ignore[arg-type]

    def end_word(self, reason: int) -> str:
        return list(self._reasons)[reason]

    def state_dict(self) -> dict[str, Any]:
        return self._env.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._env.load_state_dict(state)
