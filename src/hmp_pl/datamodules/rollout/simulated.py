"""Our simulator's worlds, as tensors that share the kernel's memory on the CPU or on a GPU."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hmp_pl.datamodules.rollout.worlds import (
    LENGTH,
    RANKING,
    REASON,
    SCORE,
    Feedback,
    HostWorlds,
    Moves,
    Outcome,
    Worlds,
)
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env
from hmp_pl.envs.uhmap.endings import EndReason, end_word
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.scripts import SCRIPT_NUMBERS
from hmp_pl.envs.uhmap.step import STEP, Work
from hmp_pl.envs.uhmap.task import rewards
from hmp_pl.envs.uhmap.task.facts import Step
from hmp_pl.envs.uhmap.task.settings import RewardSettings
from hmp_pl.envs.uhmap.task.state import NO_ACTION, NO_SCRIPT
from hmp_pl.tensors.compiling import compiled
from hmp_pl.tensors.shapes import are_fixed

_STEP, _OBSERVE, _NUM_REASONS = int(STEP), int(Work.OBSERVE), len(EndReason)


def worlds_of(env: Env) -> Worlds:
    if isinstance(env, TaskEnv) and not env.spec.external_worlds:
        return SimulatedWorlds(env)
    return getattr(env, "own_worlds", None) or HostWorlds(env)


@compiled
def _settle(
    step: Step, returns: Any, kinds: Sequence[RewardSettings], members: Sequence[slice]
) -> tuple[Tensor, Tensor, list[list[Tensor]]]:
    """Which worlds ended, their results, and each kind of reward for each team. `returns` add up the first kind."""
    xp, paid = step.xp, [rewards.pay(step, values) for values in kinds]
    results = xp.stack([rewards.add_up(step, paid[0], returns)] * 5, axis=2)
    results[..., SCORE], results[..., RANKING], results[..., LENGTH] = (
        step.ranking == 0,
        step.ranking,
        step.length[:, None],
    )
    results[..., REASON] = (step.end_reason + _NUM_REASONS * (step.wiped_out + 1))[:, None]
    by_kind = [
        [torch.as_tensor(xp.asarray(one.of_team(team, own), dtype=xp.float32)) for team, own in enumerate(members)]
        for one in paid
    ]
    return torch.as_tensor(step.ended), torch.as_tensor(results), by_kind


class SimulatedWorlds:
    """A step is one launch, which also observes the teams that have been looked at since the reset."""

    on_host = False

    def __init__(self, env: TaskEnv, device: torch.device | None = None) -> None:
        self._env, self.spec, self.num_envs = env, env.spec, env.num_envs
        self.device, self._sheets = device or torch.device(env.device), env.games.new_sheets()
        sheets, tensor = self._sheets, self._tensor
        self._observations = [observation.map(tensor) for observation in sheets.observations]
        self._actions = [tensor(sheets.actions)[:, members, None] for members in env.roster.members]
        self._scripts = tensor(sheets.scripts)
        self._paused = tensor(env.games.channel.paused)
        # On a CPU, the small operations of a reward take numpy a third of the time that they take torch.
        fact: Any = tensor if are_fixed(self._paused) else np.asarray
        self._step, self._returns = sheets.step.map(fact), fact(env.returns)
        self._never = [torch.zeros_like(one.alive) for one in self._observations]
        self._paid, self._observing = [env.settings.reward], 0

    def _tensor(self, array: Array) -> Tensor:
        """The GPU's arrays are in managed memory, which has one address on both sides."""
        on_gpu = SimpleNamespace(array=array, __cuda_array_interface__=array.__array_interface__)
        return torch.as_tensor(on_gpu if self.device.type == "cuda" else array, device=self.device)

    def _at_rest(self) -> TaskEnv:
        """The host may touch the simulator's memory only once the device has finished with it."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return self._env

    def _launch(self, work: int) -> None:
        if self.device.type == "cuda":
            self._env.games.channel.device.stream = torch.cuda.current_stream(self.device).cuda_stream
        self._env.games.launch(work, self._sheets)

    def configure(self, stage: float | None, other_rewards: Sequence[RewardSettings]) -> None:
        if stage != self._env.stage:
            self._at_rest().set_stage(stage)
        if list(other_rewards) != self._paid[1:]:
            self._at_rest().prepare_to_pay(other_rewards)
        self._paid = [self._env.reward, *other_rewards]

    def reset(self, seed: int, first_world: int) -> None:
        self._at_rest().reset(seed, first_world)
        self._observe_again()

    def _observe_again(self) -> None:
        if self._observing:
            self._launch(self._observing)

    def observe(self, team: int) -> Observation[Tensor]:
        if not self._observing & (work := _OBSERVE << team):
            self._observing |= work
            self._launch(work)
        return self._observations[team]

    def play_only(self, wanted: Tensor) -> None:
        torch.logical_not(wanted, out=self._paused)

    def step(self, moves: Sequence[Moves]) -> Outcome:
        self._scripts.fill_(NO_SCRIPT)
        for team, (actions, given) in enumerate(zip(self._actions, moves, strict=True)):
            actions.fill_(NO_ACTION) if given.actions is None else actions.copy_(given.actions)
            for name, worlds in given.scripted.items():
                self._scripts[:, team].masked_fill_(worlds, SCRIPT_NUMBERS[name])
        self._launch(_STEP | self._observing)
        ended, results, by_kind = _settle(self._step, self._returns, self._paid, self._env.roster.members)
        reward, *others = (
            [own.expand_as(never) for own, never in zip(kind, self._never, strict=True)] for kind in by_kind
        )
        # A time-out is judged and rewarded, so it is a true end.
        teams = [
            Feedback(own, ended[:, None].expand_as(never), never)
            for own, never in zip(reward, self._never, strict=True)
        ]
        return Outcome(teams, ended, ended, results, others)

    def end_word(self, reason: int) -> str:
        return end_word(reason % _NUM_REASONS, reason // _NUM_REASONS - 1)

    def state_dict(self) -> dict[str, Any]:
        return self._at_rest().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._at_rest().load_state_dict(state)
        self._observe_again()
