"""One of our worlds as a PettingZoo `ParallelEnv`, for other trainers."""

import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from hmp_pl import streams
from hmp_pl.envs.legal import by_head, first_legal
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env, StepResult, TeamActions, TeamSpec
from hmp_pl.envs.scripted import resolve_script, run_script
from hmp_pl.errors import UserError

ByAgent = dict[str, Any]
_RESULTS = {0: "win", 1: "loss", -1: "draw"}


def _box(size: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (size,), np.float32)


def _observation_space(spec: TeamSpec) -> spaces.Dict:
    size = spec.num_own_features + spec.num_slots * spec.num_features + int(np.prod(spec.grid_shape or 0))
    masks = [spaces.Box(0, 1, (head.size,), np.int8) for head in spec.heads]
    return spaces.Dict({"observation": _box(size), "action_mask": spaces.Tuple(masks) if masks[1:] else masks[0]})


def _vectors(view: Observation[Array]) -> Array:
    """[agent, feature]"""
    blocks = [view.own[0], np.nan_to_num(view.dense()[0])]
    if view.grid is not None:
        blocks.append(view.grid[0] / (255 if view.grid.dtype == np.uint8 else 1))
    return np.concatenate([block.reshape(len(block), block[0].size) for block in blocks], axis=1, dtype=np.float32)


class ExportedEnv(ParallelEnv):  # type: ignore[misc]
    """`env` holds one world. `scripts` plays some teams, and the others' agents are the caller's."""

    def __init__(self, env: Env, name: str, scripts: Mapping[int, str], *, remove_dead: bool) -> None:
        teams = env.spec.teams
        if env.spec.endless:
            raise UserError(f"{name} has new agents without end, and PettingZoo needs a list of them; use make_env")
        if any(team.ranges for team in teams):
            raise UserError(f"{name} has continuous actions, which parallel_env does not pass on; use make_env")
        if not set(scripts) < set(range(len(teams))):
            raise UserError(
                f"scripts are given for teams {list(scripts)}; {name} has {len(teams)}, counted from 0, "
                "and at least one must be left to you"
            )
        self._env, self._keeps_dead = env, env.spec.return_outlives_agent and not remove_dead
        self._scripts = {team: resolve_script(script, env.spec, team) for team, script in scripts.items()}
        self._seats = {
            f"team{team}_{spec.type_names[kind]}_{index}": (team, index)
            for team, spec in enumerate(teams)
            if team not in scripts
            for index, kind in enumerate(spec.agent_types)
        }
        self.metadata, self.render_mode = {"name": name, "render_modes": []}, None
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        specs = {agent: teams[team] for agent, (team, _) in self._seats.items()}
        self.observation_spaces = {agent: _observation_space(spec) for agent, spec in specs.items()}
        self.action_spaces = {
            agent: spaces.MultiDiscrete(list(spec.head_sizes))
            if spec.heads[1:]
            else spaces.Discrete(spec.heads[0].size)
            for agent, spec in specs.items()
        }
        self._state_team = self._seats[self.possible_agents[0]][0]
        first = teams[self._state_team]
        self.state_space = _box(first.num_rows * first.num_features + first.num_state_features)
        self._seed, self._episodes = secrets.randbits(63), 0
        self._views: list[Observation[Array]] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: object = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self._seed, self._episodes = seed, 0
        self._env.reset(self._seed, first_world=self._episodes)
        self._script_rng = np.random.default_rng(streams.derive_seed(self._seed, "scripts", self._episodes))
        self._episodes += 1
        self._finished: set[str] = set()
        self._look()
        self.agents = self._present()
        return self._observations(self.agents), self._infos(self.agents)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise UserError("no episode is under way; call reset first")
        result = self._env.step(self._team_actions(actions))
        is_over = len(result.ended.worlds) + len(result.cut) > 0
        if is_over:
            # The world has restarted already, so its last views stand in where it kept no final ones.
            self._views = [team.final_observation or view for team, view in zip(result.teams, self._views, strict=True)]
        else:
            self._look()
        present = [] if is_over else self._present()
        listed = list(dict.fromkeys([*self.agents, *present]))
        rewards, ends, truncations = (
            self._column(result, name, listed) for name in ("reward", "terminated", "truncated")
        )
        truncations = {agent: truncations[agent] and agent in self.agents for agent in listed}
        terminations = {
            agent: agent in self.agents and not truncations[agent] and (ends[agent] or agent not in present)
            for agent in listed
        }
        self._finished |= {agent for agent in listed if terminations[agent] or truncations[agent]}
        self.agents = [agent for agent in present if agent not in self._finished]
        infos = self._infos(listed)
        for ranking in result.ended.ranking.tolist():
            for agent in listed:
                infos[agent] = {"result": _RESULTS[min(ranking[self._seats[agent][0]], 1)]} | infos[agent]
        return self._observations(listed), rewards, terminations, truncations, infos

    def state(self) -> Array:
        if not self._views:
            raise UserError("there is no state yet; call reset first")
        view = self._views[self._state_team]
        return np.nan_to_num(np.concatenate([view.entities[0].ravel(), view.state[0]]))

    def close(self) -> None:
        self._env.close()

    def _look(self) -> None:
        self._views = [self._env.observe(team).map(np.copy) for team in range(len(self._env.spec.teams))]

    def _present(self) -> list[str]:
        """A name serves one life, since PettingZoo lets no agent return."""
        return [
            agent
            for agent, (team, index) in self._seats.items()
            if agent not in self._finished and (self._keeps_dead or self._views[team].alive[0, index])
        ]

    def _column(self, result: StepResult, name: str, agents: list[str]) -> ByAgent:
        values = [getattr(team, name)[0].tolist() for team in result.teams]
        return {agent: values[self._seats[agent][0]][self._seats[agent][1]] for agent in agents}

    def _observations(self, agents: list[str]) -> ByAgent:
        vectors, observations = list(map(_vectors, self._views)), {}
        for agent in agents:
            team, index = self._seats[agent]
            masks = by_head(self._views[team].legal[0, index].astype(np.int8), self._env.spec.teams[team])
            mask = tuple(masks) if masks[1:] else masks[0]
            observations[agent] = {"observation": vectors[team][index], "action_mask": mask}
        return observations

    def _infos(self, agents: list[str]) -> ByAgent:
        seats = {agent: self._seats[agent] for agent in agents}
        return {agent: {"alive": bool(self._views[team].alive[0, index])} for agent, (team, index) in seats.items()}

    def _team_actions(self, given: Mapping[str, Any]) -> list[TeamActions]:
        # Those without an action, whom the world ignores or the caller no longer controls, take the first legal one.
        picks = [first_legal(view.legal, spec) for view, spec in zip(self._views, self._env.spec.teams, strict=True)]
        for agent in self.agents:
            team, index = self._seats[agent]
            if self._views[team].to_act[0, index]:
                if agent not in given or not self.action_spaces[agent].contains(given[agent]):
                    raise UserError(f"{agent} needs an action in {self.action_spaces[agent]}, got {given.get(agent)!r}")
                picks[team][0, index] = given[agent]
        return [self._played(team) if team in self._scripts else TeamActions(own) for team, own in enumerate(picks)]

    def _played(self, team: int) -> TeamActions:
        script, spec = self._scripts[team], self._env.spec.teams[team]
        if script in self._env.spec.scripts_of(team):
            return TeamActions(scripted={script: np.ones(1, np.bool_)})
        draws = self._script_rng.random((1, spec.num_agents, len(spec.heads)))
        return TeamActions(run_script(script, self._views[team], spec, draws))
