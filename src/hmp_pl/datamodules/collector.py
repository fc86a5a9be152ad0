"""Plays fixed-length segments and stores the learning team's side of them. Free of Lightning."""

from dataclasses import dataclass

import numpy as np

from hmp_pl.datamodules.match import Match, Plan
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env

LEARNING_TEAM = 0


@dataclass(frozen=True)
class Episode:
    """A finished episode, from the learning team's side."""

    score: float
    total_reward: float
    length: int
    policy_of_type: tuple[int, ...]
    skill_of_type: tuple[float, ...]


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


class Collector:
    def __init__(self, env: Env, num_steps: int) -> None:
        self._spec = spec = env.spec.teams[LEARNING_TEAM]
        shape = (num_steps, env.num_envs, spec.num_agents)
        self._segment = Segment(
            observation=env.observe(LEARNING_TEAM).map(lambda a: np.zeros((num_steps + 1, *a.shape), a.dtype)),
            skill=np.zeros((num_steps + 1, shape[1], spec.num_types), np.float32),
            policy_id=np.zeros(shape, np.int32),
            resonant=np.zeros(shape[:2], np.bool_),
            actions=np.zeros((*shape, len(spec.heads)), np.int64),
            log_prob=np.zeros(shape, np.float32),
            reward=np.zeros(shape, np.float32),
            terminated=np.zeros(shape, np.bool_),
            truncated=np.zeros(shape, np.bool_),
            final_observations={},
            episodes=[],
        )

    def collect(self, match: Match, plan: Plan) -> Segment:
        """Play on from where the last segment stopped. The next call overwrites the result."""
        segment = self._segment
        segment.final_observations.clear()
        segment.episodes.clear()
        for step in range(len(segment.reward)):
            decisions = match.decide(plan)
            decision = decisions[LEARNING_TEAM]
            self._store_view(match, step, decision.observation)
            policy_of_type = match.lineups[LEARNING_TEAM].policy_of_type.copy()
            segment.policy_id[step] = policy_of_type[:, self._spec.agent_types]
            segment.resonant[step] = match.resonant
            segment.actions[step], segment.log_prob[step] = decision.actions.actions, decision.log_prob

            result = match.step(decisions, plan)
            feedback, ended = result.teams[LEARNING_TEAM], result.ended
            segment.reward[step] = feedback.reward
            segment.terminated[step], segment.truncated[step] = feedback.terminated, feedback.truncated
            if feedback.final_observation is not None:
                segment.final_observations[step] = feedback.final_observation.map(np.copy)
            segment.episodes.extend(
                map(
                    Episode,
                    ended.score[:, LEARNING_TEAM].tolist(),
                    ended.returns[:, LEARNING_TEAM].tolist(),
                    ended.length.tolist(),
                    map(tuple, policy_of_type[ended.worlds].tolist()),
                    map(tuple, segment.skill[step, ended.worlds].tolist()),
                )
            )
        self._store_view(match, len(segment.reward), None)
        return segment

    def _store_view(self, match: Match, step: int, observation: Observation[Array] | None) -> None:
        for name, block in vars(observation or match.env.observe(LEARNING_TEAM)).items():
            getattr(self._segment.observation, name)[step] = block
        self._segment.skill[step] = match.lineups[LEARNING_TEAM].skill
