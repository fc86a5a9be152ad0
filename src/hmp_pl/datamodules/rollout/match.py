"""The loop that training, evaluation and replays share: worlds, who plays in them, and their decisions."""

from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from hmp_pl import streams
from hmp_pl.datamodules.rollout.dice import Dice, roll, world_keys
from hmp_pl.datamodules.rollout.lineups import Lineup
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.datamodules.rollout.saving import restore_tensors, saved_tensors
from hmp_pl.datamodules.rollout.seat import Decision, Seat
from hmp_pl.datamodules.rollout.sides import DrawnSides
from hmp_pl.datamodules.rollout.simulated import worlds_of
from hmp_pl.datamodules.rollout.worlds import Outcome, Worlds
from hmp_pl.envs.protocol import Env
from hmp_pl.errors import RunFailure
from hmp_pl.tensors.capture import Capture
from hmp_pl.tensors.compiling import compiled

T = TypeVar("T")

_STEPS_AHEAD = 16  # for which dice are rolled, unless the caller says how many it will play


@compiled
def _take_up(lineups: Sequence[Lineup], drawn: Sequence[Lineup], worlds: Tensor) -> None:
    for lineup, new in zip(lineups, drawn, strict=True):
        for now, then in zip(lineup, new, strict=True):
            now.copy_(torch.where(worlds, then, now))


class Match:
    """All that changes is in tensors on the worlds' device, and changes in place, so a graph can replay a segment."""

    def __init__(self, worlds: Worlds, part: str = "collect") -> None:
        self.worlds, self.seats = worlds, [Seat(worlds, team) for team in range(len(worlds.spec.teams))]
        count, device = worlds.num_envs, worlds.device
        self._keys = torch.zeros(1 + len(self.seats), count, dtype=torch.int64, device=device)  # actions, then line-ups
        self._steps = torch.zeros((), dtype=torch.int64, device=device)
        self._sum_of_log_probs = torch.zeros((), device=device)  # which shows a policy that is not finite
        self.wanted = torch.ones(count, dtype=torch.bool, device=device)
        self._ahead: deque[tuple[list[Dice | None], list[Lineup]]] = deque()
        self.capture = Capture(part, device, "its worlds are on the host" if worlds.on_host else None)
        self._numbers, self._structure = np.arange(count), tuple[Hashable, ...]()

    @classmethod
    def on(cls, env: Env, *, draws_sides: bool = False, part: str = "collect") -> Self:
        return cls(DrawnSides(worlds_of(env)) if draws_sides else worlds_of(env), part)

    def start(self, seed: int, plan: Plan, first_world: int = 0) -> Self:
        """Begins a new episode in every world."""
        count = self.worlds.num_envs
        self._numbers = first_world + np.arange(count)
        self.follow(plan, is_new=True)
        self.worlds.reset(seed, first_world)
        purposes = ["actions", *(f"casting {team}" for team in range(len(self.seats)))]
        self._keys.copy_(torch.stack([world_keys(seed, purpose, first_world, count) for purpose in purposes]))
        for tensor in (self._steps, self._sum_of_log_probs, *(seat.memory for seat in self.seats)):
            tensor.zero_()
        _take_up([seat.lineup for seat in self.seats], self._draw(self._steps), self.wanted.fill_(True)[:, None])
        return self

    def follow(self, plan: Plan, *, is_new: bool = False) -> None:
        """Takes a new plan, or new weights, between two segments. An episode keeps its line-ups to the end."""
        self.worlds.configure(plan.stage, plan.other_rewards)
        for seat, team_plan in zip(self.seats, plan.teams, strict=True):
            under_way = None if is_new else seat.lineup.policy_of_type.cpu().numpy()
            seat.follow(team_plan, plan.networks, self._numbers, under_way)
        self._ahead.clear()
        structure = *(seat.structure for seat in self.seats), plan.stage is None, plan.other_rewards
        if structure != self._structure:
            self._structure = structure
            self.capture.forget()
        if self.capture.is_on and not plan.networks.capture:
            self.capture.refuse("trainer.capture is false")
        if self.capture.is_on and (scripts := [name for seat in self.seats for name in seat.host_scripts]):
            self.capture.refuse(f"the script '{scripts[0]}' runs on the host")
        if self.capture.is_on and any(seat.choosers for seat in self.seats):
            self.capture.refuse("an actor has a distribution of its own")

    def run(self, segment: Callable[[], T], num_steps: int) -> T:
        """Calls a function that plays so many steps, and that on a GPU is replayed from then on."""

        def rolled() -> T:
            if isinstance(self.worlds, DrawnSides):
                self.worlds.forget_views()  # a graph must make its own
            self._roll(num_steps)
            return segment()

        return self.capture.run(rolled, num_steps)

    def _draw(self, steps: Tensor) -> list[Lineup]:
        """The line-ups of the episodes that would start after so many `steps`."""
        return [
            seat.drawer.draw(streams.mix(keys, steps)) for seat, keys in zip(self.seats, self._keys[1:], strict=True)
        ]

    def _roll(self, num_steps: int) -> None:
        def by_step(rolled: Any) -> list[Any]:
            if rolled is None:
                return [None] * num_steps
            columns = ([None] * num_steps if one is None else one.unbind() for one in rolled)
            return list(map(type(rolled), *columns))

        steps = self._steps + torch.arange(num_steps, device=self._steps.device)[:, None]
        dice = [
            roll(streams.mix(self._keys[0], steps * len(self.seats) + team), seat.spec, lapses=seat.has_lapses)
            if seat.rolls_dice
            else None
            for team, seat in enumerate(self.seats)
        ]
        both = (map(list, zip(*map(by_step, teams), strict=True)) for teams in (dice, self._draw(steps + 1)))
        self._ahead = deque(zip(*both, strict=True))

    def play_only(self, wanted: Tensor) -> None:
        """Nobody will look at the worlds that `wanted` [env] leaves out again, so no time need be spent on them."""
        self.worlds.play_only(self.wanted.copy_(wanted))

    def decide(self) -> list[Decision]:
        """Each team's next actions."""
        if not self._ahead:
            self._roll(_STEPS_AHEAD)
        wanted = self.wanted[:, None]
        decisions = [seat.decide(dice, wanted) for seat, dice in zip(self.seats, self._ahead[0][0], strict=True)]
        for decision in decisions:
            if decision.log_prob is not None:
                self._sum_of_log_probs.add_(decision.log_prob.sum())
        if self.worlds.on_host:  # which might otherwise be given an illegal action
            self.require_finite()
        return decisions

    def require_finite(self) -> None:
        """This waits for the device."""
        if self._sum_of_log_probs.isnan():
            raise RunFailure("the policy's output is not finite; try a lower algo.learning_rate")

    def step(self, decisions: Sequence[Decision]) -> Outcome:
        """Carries the decisions out, and takes up new line-ups in the worlds that restart."""
        outcome = self.worlds.step([decision.moves for decision in decisions])
        self._steps.add_(1)
        restarted = outcome.restarted[:, None]
        _take_up([seat.lineup for seat in self.seats], self._ahead.popleft()[1], restarted)
        for seat, decision, feedback in zip(self.seats, decisions, outcome.teams, strict=True):
            if seat.memory.shape[2]:
                is_over = feedback.terminated | feedback.truncated
                is_over = is_over if self.worlds.spec.endless else is_over | restarted  # there the same lives go on
                torch.mul(
                    seat.memory if decision.memory is None else decision.memory, ~is_over[..., None], out=seat.memory
                )
        return outcome

    def policies_in_play(self, team: int) -> set[int]:
        return set(np.unique(self.seats[team].lineup.policy_of_type.cpu().numpy()).tolist())

    def state_dict(self) -> dict[str, Any]:
        lineups = [saved_tensors(**seat.lineup._asdict()) for seat in self.seats]
        return {
            "env": self.worlds.state_dict(),
            "steps": int(self._steps),
            "resonant": np.stack([lineup.pop("resonant")[:, 0] for lineup in lineups]),
            "lineups": lineups,
            "memory": [saved_tensors(memory=seat.memory)["memory"] for seat in self.seats],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Call `follow` before playing on."""
        self.worlds.load_state_dict(state["env"])
        self._steps.fill_(state["steps"])
        by_team = self.seats, state["lineups"], state["resonant"], state["memory"]
        for seat, lineup, resonant, memory in zip(*by_team, strict=True):
            seat.widen_memory(memory.shape[2])
            saved = lineup | {"resonant": resonant[:, None], "memory": memory}
            restore_tensors(saved, memory=seat.memory[..., : memory.shape[2]], **seat.lineup._asdict())
