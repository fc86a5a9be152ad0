"""Plays a segment of a fixed length, and stores each learning team's side of it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.seat import Decision
from hmp_pl.datamodules.rollout.worlds import Outcome
from hmp_pl.envs.observation import Observation


@dataclass(frozen=True)
class Segment:
    """Every tensor starts with the axes [time, env]. Those with one step more are there to bootstrap from."""

    observation: Observation[Tensor]  # [time + 1]
    skill: Tensor  # [time + 1, env, type]
    policy_of_type: Tensor  # [time + 1, env, type]
    resonant: Tensor
    actions: Tensor  # [time, env, agent, head]
    log_prob: Tensor  # [time, env, agent], as are the next three
    reward: Tensor
    terminated: Tensor
    truncated: Tensor
    other_rewards: Tensor  # [time, env, agent, kind]
    ended: Tensor
    results: Tensor  # [time, env, 5], where an episode ended
    opponent: Tensor  # the policy id that played the next team
    opponent_was_greedy: Tensor  # for that episode only
    final_observations: dict[int, Observation[Tensor]]  # [env, ...], for the steps at which an agent was truncated

    @property
    def columns(self) -> dict[str, Any]:
        return {name: one for name, one in vars(self).items() if "observation" not in name}

    def map(self, change: Callable[[Any], Any]) -> "Segment":
        finals = {step: final.map(change) for step, final in self.final_observations.items()}
        columns = {name: change(one) for name, one in self.columns.items()}
        return Segment(self.observation.map(change), **columns, final_observations=finals)

    def of_worlds(self, worlds: slice) -> "Segment":
        finals = {step: final.map(lambda block: block[worlds]) for step, final in self.final_observations.items()}
        return replace(replace(self, final_observations={}).map(lambda one: one[:, worlds]), final_observations=finals)


def join_segments(parts: Sequence[Segment]) -> Segment:
    """As one collector would have stored all their worlds."""
    if len(parts) == 1:
        return parts[0]

    def joined(views: Sequence[Observation[Tensor]], axis: int) -> Observation[Tensor]:
        return Observation(**{name: torch.cat([one.blocks[name] for one in views], axis) for name in views[0].blocks})

    def final(part: Segment, step: int) -> Observation[Tensor]:
        # Where nobody was truncated it is never read, but it must be something that a critic can take.
        return part.final_observations.get(step) or part.observation.map(lambda block: block[step + 1])

    steps = sorted({step for part in parts for step in part.final_observations})
    return Segment(
        observation=joined([part.observation for part in parts], axis=1),
        final_observations={step: joined([final(part, step) for part in parts], axis=0) for step in steps},
        **{name: torch.cat([getattr(part, name) for part in parts], dim=1) for name in parts[0].columns},
    )


class _Recorder:
    """Fills one team's segment."""

    def __init__(self, match: Match, team: int, num_steps: int) -> None:
        self.team, self._seat, self._other = team, match.seats[team], match.seats[(team + 1) % len(match.seats)]
        self._views = self._seat.observe().map(lambda block: block.new_empty(num_steps + 1, *block.shape))
        self._lineups: list[list[Tensor]] = []
        self._steps: list[tuple[Any, ...]] = []
        self._finals: dict[int, Observation[Tensor]] = {}

    @functools.cached_property
    def _no_choice(self) -> tuple[Tensor, Tensor]:
        """For a team that only scripts play in this match's share of the worlds."""
        log_prob, spec = torch.zeros_like(self._views.alive[0], dtype=torch.float32), self._seat.spec
        kind = torch.float64 if spec.ranges else torch.int64
        return log_prob.new_zeros(*log_prob.shape, len(spec.heads), dtype=kind), log_prob

    def before_step(self, observation: Observation[Tensor] | None) -> None:
        for name, block in (observation or self._seat.observe()).blocks.items():
            getattr(self._views, name)[len(self._steps)] = block
        other = self._other.lineup
        self._lineups.append([one.clone() for one in (*self._seat.lineup, other.policy_of_type, other.resonant)])

    def after_step(self, decision: Decision, outcome: Outcome) -> None:
        *feedback, final = outcome.teams[self.team]
        if final is not None:
            self._finals[len(self._steps)] = replace(final, memory=decision.memory)
        chosen = (decision.moves.actions, decision.log_prob) if decision.observation else self._no_choice
        others = (kind[self.team] for kind in outcome.other_rewards)
        self._steps.append((*chosen, *feedback, outcome.ended, outcome.results, *others))

    def segment(self) -> Segment:
        self.before_step(None)
        policy, skill, resonant, opponent, was_greedy = map(torch.stack, zip(*self._lineups, strict=True))
        *played, ended, results = (columns := list(map(torch.stack, zip(*self._steps, strict=True))))[:7]
        others = torch.stack([columns[2], *columns[7:]], dim=3)[..., 1:]
        ends = ended, results[:, :, self.team], opponent[:-1, :, 0], was_greedy[:-1, :, 0]
        return Segment(self._views, skill, policy, resonant[:-1, :, 0], *played, others, *ends, self._finals)  # type: ignore


def collect(match: Match, teams: Sequence[int], num_steps: int) -> dict[int, Segment]:
    """Plays on from where the last segment stopped."""

    def play() -> dict[int, Segment]:
        recorders = [_Recorder(match, team, num_steps) for team in teams]
        for _ in range(num_steps):
            decisions = match.decide()
            for recorder in recorders:
                recorder.before_step(decisions[recorder.team].observation)
            outcome = match.step(decisions)
            for recorder in recorders:
                recorder.after_step(decisions[recorder.team], outcome)
        return {recorder.team: recorder.segment() for recorder in recorders}

    segments = match.run(play, num_steps)
    # A learner may keep its rollout, and the next replay overwrites what the graph returns.
    return {team: one.map(torch.clone) for team, one in segments.items()} if match.capture.is_on else segments
