"""Plays fixed-length segments and stores each learning team's side of them. Free of Lightning."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from hmp_pl.cpu._rows import copy_rows
from hmp_pl.datamodules.rollout.match import Decision, Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, StepResult, TeamSpec, match_points, set_stage


@dataclass(frozen=True)
class Episode:
    """A finished episode, from a learning team's side."""

    score: float
    total_reward: float
    length: int
    points: float  # 1 for a win, a half for a draw
    opponent: int  # the policy id that played the next team
    policy_of_type: tuple[int, ...]
    skill_of_type: tuple[float, ...]
    step: int  # of the segment, at which it ended
    opponent_was_greedy: bool  # for this episode only


def in_order(shares: Iterable[Sequence[Episode]]) -> list[Episode]:
    """Those of consecutive shares of the worlds, as one collector would have listed them."""
    return sorted(itertools.chain.from_iterable(shares), key=lambda episode: episode.step)


@dataclass(frozen=True)
class Segment:
    """Unless noted, an array is [time, env, agent]."""

    observation: Observation[Array]  # one step longer than the rest, to bootstrap from
    skill: Array  # [time + 1, env, type]
    policy_id: Array
    resonant: Array  # [time, env]
    actions: Array  # [time, env, agent, head]
    log_prob: Array
    reward: Array
    terminated: Array
    truncated: Array
    final_observations: dict[int, Observation[Array]]  # for the steps at which an agent was truncated
    episodes: list[Episode]


def _empty_segment(sample: Observation[Array], spec: TeamSpec, num_steps: int) -> Segment:
    shape = (num_steps, *sample.alive.shape)
    return Segment(
        observation=sample.map(lambda block: np.empty((num_steps + 1, *block.shape), block.dtype)),
        skill=np.zeros((num_steps + 1, shape[1], spec.num_types), np.float32),
        policy_id=np.zeros(shape, np.int32),
        resonant=np.zeros(shape[:2], np.bool_),
        actions=np.zeros((*shape, len(spec.heads)), spec.action_dtype),
        log_prob=np.zeros(shape, np.float32),
        reward=np.zeros(shape, np.float32),
        terminated=np.zeros(shape, np.bool_),
        truncated=np.zeros(shape, np.bool_),
        final_observations={},
        episodes=[],
    )


class _Recorder:
    """Fills one team's segment."""

    def __init__(self, team: int, match: Match, plan: Plan, num_steps: int) -> None:
        self.team, self._spec = team, match.env.spec.teams[team]
        self.segment = _empty_segment(match.observe(team, plan), self._spec, num_steps)

    def store_view(self, match: Match, step: int, observation: Observation[Array]) -> None:
        blocks = observation.blocks
        stored = [getattr(self.segment.observation, name)[step] for name in blocks]
        copy_rows(list(blocks.values()), stored, threads=torch.get_num_threads())
        self.segment.skill[step] = match.lineups[self.team].skill

    def store_decision(self, match: Match, step: int, decision: Decision) -> None:
        segment, lineups = self.segment, match.lineups
        assert decision.observation is not None, "a network plays part of every learning team"
        self.store_view(match, step, decision.observation)
        # Copied, because the step draws new line-ups for the worlds that it ends.
        self._policy_of_type = lineups[self.team].policy_of_type.copy()
        other = (self.team + 1) % len(lineups)
        self._opponent, self._greedy = lineups[other].policy_of_type[:, 0].copy(), match.resonant[other].copy()
        segment.policy_id[step] = lineups[self.team].policy_id(self._spec.agent_types)
        segment.resonant[step] = match.resonant[self.team]
        segment.actions[step], segment.log_prob[step] = decision.actions.actions, decision.log_prob

    def store_result(self, step: int, decision: Decision, result: StepResult) -> None:
        segment, feedback, ended = self.segment, result.teams[self.team], result.ended
        segment.reward[step] = feedback.reward
        segment.terminated[step], segment.truncated[step] = feedback.terminated, feedback.truncated
        if feedback.final_observation is not None:
            segment.final_observations[step] = replace(feedback.final_observation, memory=decision.memory).map(np.copy)
        if not len(ended.worlds):
            return
        segment.episodes.extend(
            map(
                Episode,
                ended.score[:, self.team].tolist(),
                ended.returns[:, self.team].tolist(),
                ended.length.tolist(),
                match_points(ended.ranking[:, self.team]).tolist(),
                self._opponent[ended.worlds].tolist(),
                map(tuple, self._policy_of_type[ended.worlds].tolist()),
                map(tuple, segment.skill[step, ended.worlds].tolist()),
                itertools.repeat(step),
                self._greedy[ended.worlds].tolist(),
            )
        )


def collect(match: Match, plan: Plan, teams: Sequence[int], num_steps: int) -> dict[int, Segment]:
    """Play on from where the last segments stopped."""
    plan = plan.packed()
    set_stage(match.env, plan.stage)
    recorders = [_Recorder(team, match, plan, num_steps) for team in teams]
    for step in range(num_steps):
        decisions = match.decide(plan)
        for recorder in recorders:
            recorder.store_decision(match, step, decisions[recorder.team])
        result = match.step(decisions, plan)
        for recorder in recorders:
            recorder.store_result(step, decisions[recorder.team], result)
    for recorder in recorders:
        recorder.store_view(match, num_steps, match.observe(recorder.team, plan))
    return {recorder.team: recorder.segment for recorder in recorders}
