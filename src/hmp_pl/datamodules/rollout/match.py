"""The loop that training and evaluation share: worlds, who plays in them, and their decisions."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.datamodules.rollout.acting import Turn
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, ScriptPlayer
from hmp_pl.envs.legal import first_legal
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env, StepResult, TeamActions, pause, set_stage
from hmp_pl.envs.scripted import run_script
from hmp_pl.league.lineups import Lineup
from hmp_pl.tensors.records import memory_size


@dataclass(frozen=True)
class Decision:
    """One team's part of a step. A team that the environment's own scripts play has no observation."""

    observation: Observation[Array] | None
    actions: TeamActions
    log_prob: Array  # [env, agent]
    memory: Array | None = None  # [env, agent, feature], after acting


def _world_keys(seed: int, purpose: str, worlds: Array) -> streams.Keys:
    return streams.fold(streams.derive_seed(seed, purpose), worlds)


class Match:
    def __init__(self, env: Env, seed: int, plan: Plan, first_world: int = 0) -> None:
        """Begins a new episode in every world."""
        self.env, teams = env, env.spec.teams
        self.resonant = np.zeros((len(teams), env.num_envs), np.bool_)
        self.lineups = [Lineup.fixed(env.num_envs, team.num_types, 0) for team in teams]
        self._memory = [np.zeros((env.num_envs, team.num_agents, 0), np.float32) for team in teams]
        set_stage(env, plan.stage)
        env.reset(seed, first_world)
        worlds = np.arange(env.num_envs)
        self._lineup_keys, self._resonance_keys = (
            [
                _world_keys(seed, f"{purpose} {team}" if team else purpose, first_world + worlds)
                for team in range(len(teams))
            ]
            for purpose in ("casting", "resonance")
        )
        self._action_keys = _world_keys(seed, "actions", first_world + worlds)
        self._steps = 0
        self._episodes = np.full(len(worlds), -1, np.int64)  # the number of each world's present one
        self._next_lineups, self._next_resonant = copy.deepcopy((self.lineups, self.resonant))
        self._is_drawn = np.zeros(len(worlds), np.bool_)
        self._drawn_by: Plan | None = None
        self._wanted: Array | None = None
        self._others_are_paused = False
        self._start_episodes(worlds, plan)

    def observe(self, team: int, plan: Plan) -> Observation[Array]:
        """With the memory of the team's networks, if any has one."""
        actors = [player.actor for player in plan.teams[team].players.values() if isinstance(player, NetworkPlayer)]
        if (missing := max(map(memory_size, actors), default=0) - self._memory[team].shape[2]) > 0:
            self._memory[team] = np.pad(self._memory[team], [(0, 0), (0, 0), (0, missing)])
        observation = self.env.observe(team)
        return replace(observation, memory=self._memory[team]) if self._memory[team].size else observation

    def play_only(self, wanted: Array) -> None:
        """Nobody will look at the worlds that `wanted` [env] leaves out again, so no time need be spent on them."""
        self._wanted, self._others_are_paused = wanted.copy(), pause(self.env, ~wanted)

    def decide(self, plan: Plan) -> list[Decision]:
        """Each team's next actions."""
        return [self._decide_team(team, plan) for team in range(len(self.lineups))]

    def step(self, decisions: Sequence[Decision], plan: Plan) -> StepResult:
        """Carry the decisions out, and draw new line-ups for the worlds that restart."""
        result = self.env.step([decision.actions for decision in decisions])
        self._steps += 1
        for team, (decision, feedback) in enumerate(zip(decisions, result.teams, strict=True)):
            if decision.memory is not None:
                self._memory[team] = decision.memory * ~(feedback.terminated | feedback.truncated)[..., None]
        if len(restarted := np.concatenate([result.ended.worlds, result.cut])):
            self._start_episodes(restarted, plan)
        return result

    def _start_episodes(self, worlds: Array, plan: Plan) -> None:
        if plan is not self._drawn_by:
            self._drawn_by, self._is_drawn[:] = plan, False
        if not self._is_drawn[worlds].all():
            self._draw_ahead(np.flatnonzero(~self._is_drawn), plan)
        self._is_drawn[worlds] = False
        self._episodes[worlds] += 1
        self.resonant[:, worlds] = self._next_resonant[:, worlds]
        for lineup, new, memory in zip(self.lineups, self._next_lineups, self._memory, strict=True):
            lineup.policy_of_type[worlds], lineup.skill[worlds] = new.policy_of_type[worlds], new.skill[worlds]
            if memory.size and not self.env.spec.endless:  # there the same lives go on
                memory[worlds] = 0

    def _draw_ahead(self, worlds: Array, plan: Plan) -> None:
        """For their next episodes. Drawing for many worlds costs little more than for one."""
        episodes = self._episodes[worlds] + 1
        for team, (lineup, team_plan) in enumerate(zip(self._next_lineups, plan.teams, strict=True)):
            new = team_plan.sampler.draw(streams.fold(self._lineup_keys[team][worlds], episodes), worlds)
            lineup.policy_of_type[worlds], lineup.skill[worlds] = new.policy_of_type, new.skill
            self._next_resonant[team, worlds] = False
            if chance := team_plan.resonance.eta if team_plan.resonance else team_plan.greedy_prob:
                coin = streams.uniform(streams.fold(self._resonance_keys[team][worlds], episodes), 1)[:, 0]
                self._next_resonant[team, worlds] = coin < chance
        self._is_drawn[worlds] = True

    def _decide_team(self, team: int, plan: Plan) -> Decision:
        spec, lineup = self.env.spec.teams[team], self.lineups[team]
        keys = streams.fold(self._action_keys, self._steps * len(self.lineups) + team)
        turn = Turn(spec, plan.teams[team], lineup, keys, self.resonant[team], plan.device)
        players = {policy: turn.plan.players[policy] for policy in sorted(self.policies_in_play(team))}
        networks = {policy: player for policy, player in players.items() if isinstance(player, NetworkPlayer)}
        scripted = turn.script_worlds({key: one for key, one in players.items() if isinstance(one, ScriptPlayer)})
        functions = {name: scripted.pop(name) for name in list(scripted) if name not in self.env.spec.scripts_of(team)}
        log_prob = np.zeros((self.env.num_envs, spec.num_agents), np.float32)
        if not (networks or functions):
            return Decision(None, TeamActions(None, scripted), log_prob)

        observation = self.observe(team, plan)
        acting = observation.to_act
        actions = np.zeros((*log_prob.shape, len(spec.heads)), spec.action_dtype)
        if self._wanted is not None:
            if not self._others_are_paused:  # they run on until the batch is done, and so need legal actions
                skipped = acting & ~self._wanted[:, None]
                actions[skipped] = first_legal(observation.legal[skipped], spec)
            acting = acting & self._wanted[:, None]
        for name, worlds in functions.items():
            actions[worlds] = run_script(name, observation, spec, turn.script_draws())[worlds]
        acted = turn.act(networks, observation, acting)
        actions.reshape(acting.size, -1)[acted.samples] = acted.actions
        log_prob.put(acted.samples, acted.log_prob)
        return Decision(observation, TeamActions(actions, scripted), log_prob, acted.memory)

    def policies_in_play(self, team: int) -> set[int]:
        return set(self.lineups[team].policy_of_type.ravel().tolist())

    def state_dict(self) -> dict[str, Any]:
        return {
            "env": self.env.state_dict(),
            "steps": self._steps,
            "episodes": self._episodes.copy(),
            "resonant": self.resonant.copy(),
            "lineups": [{name: array.copy() for name, array in vars(lineup).items()} for lineup in self.lineups],
            "memory": [memory.copy() for memory in self._memory],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.env.load_state_dict(state["env"])
        self._steps, self._drawn_by = state["steps"], None
        self._episodes[:], self.resonant[:] = state["episodes"], state["resonant"]
        for team, (lineup, saved, memory) in enumerate(
            zip(self.lineups, state["lineups"], state["memory"], strict=True)
        ):
            lineup.policy_of_type[:], lineup.skill[:] = saved["policy_of_type"], saved["skill"]
            self._memory[team] = np.zeros((*self._memory[team].shape[:2], memory.shape[2]), np.float32)
            self._memory[team][:] = memory
