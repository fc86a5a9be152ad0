"""A UHMAP task on an engine, behind the environment protocol."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, EnvSpec, EpisodeResults, StepResult, TeamActions, TeamFeedback
from hmp_pl.envs.saved import damaged, restore
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.scripts import Script, check_scripts, make_script
from hmp_pl.envs.uhmap.task.episodes import Episodes
from hmp_pl.envs.uhmap.task.observer import Observer
from hmp_pl.envs.uhmap.task.referee import Referee
from hmp_pl.envs.uhmap.task.roster import Roster
from hmp_pl.envs.uhmap.task.settings import TaskSettings, for_team
from hmp_pl.envs.uhmap.units.commands import Commands
from hmp_pl.envs.uhmap.unreal.engine import UnrealEngine
from hmp_pl.envs.uhmap.unreal.launcher import check_servers
from hmp_pl.envs.uhmap.world import EndReason, Engine
from hmp_pl.errors import UserError, unknown_name

_LOST = int(EndReason.LOST)  # numpy is slow to compare with an enum


def check_backend(settings: TaskSettings) -> None:
    """Refuse what could not start, without starting it."""
    check_scripts(settings, Roster.of(settings))
    if settings.backend == "unreal":
        check_servers(settings)


def _make_engine(settings: TaskSettings, roster: Roster, threads: int, log_dir: Path | None) -> Engine:
    if settings.backend == "unreal":
        return UnrealEngine(settings, roster, log_dir)
    return NativeEngine(
        roster,
        settings.num_envs,
        level=settings.arena,
        max_steps=settings.max_steps,
        assumptions=settings.assumptions,
        step_seconds=settings.step_seconds,
        threads=threads,
    )


class TaskEnv:
    """On the Unreal backend, the first `reset` starts the servers. They log to `log_dir`, or to a temporary folder."""

    def __init__(self, settings: TaskSettings, *, threads: int = 1, log_dir: Path | None = None) -> None:
        self.settings, self.num_envs = settings, settings.num_envs
        self.roster = roster = Roster.of(settings)
        check_scripts(settings, roster)
        self.engine = _make_engine(settings, roster, threads, log_dir)
        self._paused = self.engine.paused if isinstance(self.engine, NativeEngine) else np.zeros(self.num_envs, bool)
        self._episodes = Episodes(settings)
        self._referee = Referee(settings.reward, settings.result, roster, self.num_envs, settings.training_reward)
        self._observers = [Observer(settings, roster, team, self.engine.state) for team in range(roster.num_teams)]
        self._scripts: list[dict[str, Script]] = [{} for _ in self._observers]
        self._commands = Commands.keep(self.num_envs, len(roster))
        self._returns = np.zeros((self.num_envs, roster.num_teams))
        self.spec = EnvSpec(
            teams=tuple(observer.spec for observer in self._observers),
            headline="win_rate",
            return_outlives_agent=True,
            scripts=tuple(for_team(settings.scripts, team) for team in range(roster.num_teams)),
            external_worlds=settings.backend == "unreal",
            saves_state=settings.backend == "native",
            untrainable=settings.untrainable,
        )
        if not self.spec.external_worlds:
            self.reset(seed=0)

    def reset(self, seed: int, first_world: int = 0) -> None:
        self._episodes.reset(seed, first_world)
        self._paused[:] = False
        self.engine.power_on()
        self._start_episodes(np.arange(self.num_envs))

    def observe(self, team: int) -> Observation[Array]:
        return self._observers[team].observe(self._episodes.shuffle_keys(team))

    def pause(self, worlds: Array) -> bool:
        """A server plays them on, but takes any action."""
        self._paused[:] = worlds
        return True

    def set_stage(self, stage: float | None) -> None:
        if stage is not None and self.spec.external_worlds and self._varies_size:
            raise UserError("a server cannot leave units out, so env.curriculum.team_size needs env.backend=native")
        self._episodes.stage = stage

    @property
    def _varies_size(self) -> bool:
        return bool(self.settings.curriculum and self.settings.curriculum.team_size)

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        if len(actions) != self.roster.num_teams:
            raise UserError(f"got actions for {len(actions)} teams; this task has {self.roster.num_teams}")
        for team, team_actions in enumerate(actions):
            self._check(team, team_actions)
        for team, team_actions in enumerate(actions):
            self._write_commands(team, team_actions)
        self.engine.step(self._commands)

        world = self.engine.state
        reward, ended, ranking = self._referee.judge(world, training=self._episodes.stage is not None)
        self._returns += reward
        results = EpisodeResults(
            worlds=ended,
            score=(ranking == 0).astype(np.float64),
            returns=self._returns[ended],
            ranking=ranking,
            length=world.steps[ended],
            end_reasons=tuple(world.end_reason_text(index) for index in ended),
        )
        cut = (world.end_reason == _LOST).nonzero()[0]
        # A time-out is judged and rewarded, so it is a true end. Only a lost server truncates.
        terminated, truncated = np.zeros((2, *world.alive.shape), np.bool_)
        terminated[ended] = truncated[cut] = True
        rewards, feedback = reward.astype(np.float32).take(self.roster.team, axis=1), []
        for team, (observer, own, given) in enumerate(zip(self._observers, self.roster.members, actions, strict=True)):
            final_observation = None
            if len(cut) and given.actions is not None:
                # From a copy, because the caller may still hold the observer's own arrays.
                final_observation = copy.deepcopy(observer).observe(self._episodes.shuffle_keys(team))
            if given.actions is not None:
                observer.remember(given.actions[..., 0])
            feedback.append(TeamFeedback(rewards[:, own], terminated[:, own], truncated[:, own], final_observation))
        restarted = np.union1d(ended, cut) if len(cut) else ended
        if len(restarted):
            self._start_episodes(restarted)
        return StepResult(tuple(feedback), results, cut)

    def _start_episodes(self, worlds: Array) -> None:
        self.engine.reset(worlds, self._episodes.start(worlds))
        self._returns[worlds] = 0
        self._referee.start(self.engine.state, worlds)
        for observer in self._observers:
            observer.forget(worlds)

    def _check(self, team: int, given: TeamActions) -> None:
        spec = self.spec.teams[team]
        shape, size = (self.num_envs, spec.num_agents, 1), spec.heads[0].size
        for name, worlds in given.scripted.items():
            self._script(team, name)
            if worlds.shape != shape[:1] or worlds.dtype != np.bool_:
                raise UserError(f"the worlds of script '{name}' should be a bool array of shape {shape[:1]}")
        if given.actions is None:
            if not np.all(sum(given.scripted.values())):
                raise UserError(f"team {team} has neither actions nor a script in some worlds")
        elif given.actions.shape != shape or given.actions.dtype.kind not in "iu":
            found = f"{given.actions.dtype} of shape {given.actions.shape}"
            raise UserError(f"team {team}'s actions should be integers of shape {shape}, got {found}")
        elif given.actions.min() < 0 or given.actions.max() >= size:
            found = f"{given.actions.min()} to {given.actions.max()}"
            raise UserError(f"team {team}'s actions should lie in 0 to {size - 1}, got {found}")

    def _write_commands(self, team: int, given: TeamActions) -> None:
        members, commands, observer = self.roster.members[team], self._commands, self._observers[team]
        if given.actions is not None:
            observer.table.write(given.actions[..., 0], commands, members)
        for name, worlds in given.scripted.items():
            script = self._script(team, name)
            script.playing = worlds & ~self._paused
            orders = script.orders(self.engine.state, self._episodes.script_keys(team))
            played = slice(None) if worlds.all() else worlds
            for field, values in vars(orders).items():
                getattr(commands, field)[played, members] = values[played]

    def _script(self, team: int, name: str) -> Script:
        if name not in self._scripts[team]:
            if name not in self.spec.scripts[team]:
                raise UserError(unknown_name("script", name, self.spec.scripts[team]))
            self._scripts[team][name] = make_script(name, self.settings, self.roster, team)
        return self._scripts[team][name]

    def _arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {"returns": self._returns, **self._episodes.memory, **self._referee.memory}
        for team, observer in enumerate(self._observers):
            arrays |= {f"order/{team}": observer.order, f"order_age/{team}": observer.order_age}
        return arrays

    def state_dict(self) -> dict[str, Any]:
        return {
            "engine": self.engine.state_dict(),
            "task": {name: array.copy() for name, array in self._arrays().items()},
            "scripts": [
                {name: {key: array.copy() for key, array in script.memory.items()} for name, script in scripts.items()}
                for scripts in self._scripts
            ],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if missing := {"engine", "task", "scripts"} - set(state):
            raise damaged(f"'{min(missing)}' is missing")
        if len(state["scripts"]) != len(self._scripts):
            raise damaged(f"it has {len(state['scripts'])} teams")
        self.engine.load_state_dict(state["engine"])
        restore(self._arrays(), state["task"])
        self._episodes.forget_draws()
        if (curriculum := self._episodes.curriculum) and isinstance(self.engine, NativeEngine):
            curriculum.check_restored()
            if rosters := curriculum.rosters(worlds := np.arange(self.num_envs)):
                self.engine.recast(worlds, rosters)
        for team, (observer, scripts) in enumerate(zip(self._observers, state["scripts"], strict=True)):
            if not 0 <= observer.order.min() <= observer.order.max() < observer.num_orders:
                raise damaged(f"team {team}'s standing orders are not actions")
            self._scripts[team].clear()
            for name, memory in scripts.items():
                restore(self._script(team, name).memory, memory)

    def close(self) -> None:
        self.engine.close()
