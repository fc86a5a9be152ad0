"""A UHMAP task on an engine, behind the environment protocol."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hmp_pl.compiler.memory import open_device
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, EnvSpec, EpisodeResults, StepResult, TeamActions, TeamFeedback
from hmp_pl.envs.saved import damaged, restore
from hmp_pl.envs.uhmap.channel import Channel
from hmp_pl.envs.uhmap.endings import EndReason, end_word
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.rules import checked_settings
from hmp_pl.envs.uhmap.scripts import SCRIPT_NUMBERS, check_scripts
from hmp_pl.envs.uhmap.step import RESTART, STEP, Work
from hmp_pl.envs.uhmap.task import rewards
from hmp_pl.envs.uhmap.task.facts import Step
from hmp_pl.envs.uhmap.task.games import Games
from hmp_pl.envs.uhmap.task.reward_terms import term
from hmp_pl.envs.uhmap.task.settings import RewardSettings, TaskSettings
from hmp_pl.envs.uhmap.task.sheets import Sheets
from hmp_pl.envs.uhmap.task.state import NO_ACTION, NO_SCRIPT
from hmp_pl.envs.uhmap.terrain.settings import count_obstacles, each_obstacle
from hmp_pl.envs.uhmap.unreal.engine import UnrealEngine
from hmp_pl.envs.uhmap.unreal.launcher import check_servers
from hmp_pl.envs.uhmap.world import Engine
from hmp_pl.errors import UserError, unknown_name

_LOST, _STEP, _OBSERVE = int(EndReason.LOST), int(STEP), int(Work.OBSERVE)  # enums are slow
_TRIAL_DRAWS = 40


def _check_names(settings: TaskSettings) -> None:
    for name, rule in settings.rules.items():  # also one that is not enabled, whose name may be a slip
        checked_settings(name, rule.model_extra or {})
    classes = {settings.units[name].class_name for team in settings.teams for name in team}
    check_scripts(settings.scripts, classes, len(settings.teams), settings.arena)


def check_backend(settings: TaskSettings) -> None:
    """Refuse what could not start, without starting it."""
    _check_names(settings)
    if settings.backend == "unreal":
        check_servers(settings)


def open_simulator(settings: TaskSettings, *, threads: int = 1, device: str = "cpu") -> NativeEngine:
    return NativeEngine(
        settings.roster(),
        settings.num_envs,
        level=settings.arena,
        max_steps=settings.max_steps,
        assumptions=settings.assumptions,
        step_seconds=settings.step_seconds,
        num_obstacles=count_obstacles(settings.obstacles),
        added_rules=settings.added_rules,
        threads=threads,
        device=device,
    )


class TaskEnv:
    """On the Unreal backend, the first `reset` starts the servers. They log to `log_dir`, or to a temporary folder.

    With the simulator a step is one call, which also observes the teams that were observed before it. Two sets of
    arrays take turns, so that an observation outlasts the next step.
    """

    def __init__(
        self, settings: TaskSettings, *, threads: int = 1, log_dir: Path | None = None, device: str = "cpu"
    ) -> None:
        self.settings, self.num_envs, self.device = settings, settings.num_envs, device
        self.roster = roster = settings.roster()
        _check_names(settings)
        self.engine: Engine
        if settings.backend == "unreal":
            self.engine = UnrealEngine(settings, roster, log_dir)
            self.games = Games(settings, roster, Channel(open_device("cpu"), self.engine.state))
        else:
            self.engine = engine = open_simulator(settings, threads=threads, device=device)
            self.games = Games(settings, roster, engine.channel, engine)
        self._sheets, self._spare_sheets = self.games.new_sheets(), self.games.new_sheets()
        self._written = self._asked_for = 0  # the observations of this step, as work
        self.stage: float | None = None
        self.reward, self._training_reward = settings.reward, settings.training_reward
        self.prepare_to_pay([self.reward])
        self.returns = self.games.channel.device.zeros((self.num_envs, roster.num_teams), np.float64)
        self.spec = EnvSpec(
            teams=self.games.specs,
            headline="win_rate",
            return_outlives_agent=True,
            scripts=tuple(map(settings.scripts_of, range(roster.num_teams))),
            external_worlds=settings.backend == "unreal",
            saves_state=settings.backend == "native",
            untrainable=settings.untrainable,
        )
        if not self.spec.external_worlds:
            if settings.obstacles:
                self._check_room()
            self.reset(seed=0)

    def _check_room(self) -> None:
        """Draws some episodes of one world. An obstacle that finds no room would be missing, and nobody would know."""
        names, missing = [name for name, _, _ in each_obstacle(self.settings.obstacles)], Counter[str]()
        self.games.seed(0, 0)
        self.games.records["restarts"][1:] = False
        for _ in range(_TRIAL_DRAWS):
            self.games.run(Work.DRAW, self._sheets)
            present = self.games.channel.records["terrain"]["present"].item(0)
            missing.update({name for index, name in enumerate(names) if not present >> index & 1})
        for name, count in missing.items():
            if count > 1:
                raise UserError(
                    f"env.obstacles.{name} do not all fit in their area, clear of the starts and with room to drive "
                    "round each; draw fewer or smaller ones, or widen the area"
                )

    def prepare_to_pay(self, kinds: Sequence[RewardSettings]) -> None:
        """Tries their terms on blank facts, so that a mistake is named before a game or a server starts."""
        for name in dict.fromkeys(name for values in kinds for name in values.terms):
            with np.errstate(all="ignore"):
                term(name, self._sheets.step)
            if isinstance(self.engine, NativeEngine):
                self.engine.rules["keeps_tallies"][:] = True

    def reset(self, seed: int, first_world: int = 0) -> None:
        self.games.seed(seed, first_world)
        self.games.channel.paused[:] = self.returns[:] = self._written = 0
        self.engine.power_on()
        if isinstance(self.engine, NativeEngine):
            self.games.run(RESTART, self._sheets)
        else:
            self._restart_through_engine(self._sheets)

    def observe(self, team: int) -> Observation[Array]:
        work = _OBSERVE << range(self.roster.num_teams)[team]
        if not self._written & work:
            self.games.run(work, self._sheets)
        self._written, self._asked_for = self._written | work, self._asked_for | work
        shown = self._sheets.observations[team]
        return Observation(shown.entities, shown.views, shown.own, shown.state.copy(), shown.legal, shown.alive.copy())

    def pause(self, worlds: Array) -> bool:
        """A server plays them on, but takes any action."""
        self.games.channel.paused[:] = worlds
        return True

    def set_stage(self, stage: float | None) -> None:
        if stage is not None and self.spec.external_worlds and self._varies_size:
            raise UserError("a server cannot leave units out, so env.curriculum.team_size needs env.backend=native")
        if self.stage is None and stage is not None:
            self.prepare_to_pay([self._training_reward])
        self.stage, self.reward = stage, self.settings.reward if stage is None else self._training_reward
        self.games.curriculum.set_stage(stage)

    @property
    def _varies_size(self) -> bool:
        return bool(self.settings.curriculum and self.settings.curriculum.team_size)

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        if len(actions) != self.roster.num_teams:
            raise UserError(f"got actions for {len(actions)} teams; this task has {self.roster.num_teams}")
        for team, given in enumerate(actions):
            self._check(team, given)
        self._sheets, self._spare_sheets = sheets, _ = self._spare_sheets, self._sheets
        sheets.scripts[:] = NO_SCRIPT
        for team, (members, given) in enumerate(zip(self.roster.members, actions, strict=True)):
            sheets.actions[:, members] = NO_ACTION if given.actions is None else given.actions[..., 0]
            for name, worlds in given.scripted.items():
                sheets.scripts[:, team][worlds] = SCRIPT_NUMBERS[name]
        finals: Sequence[Observation[Array] | None] = [None] * len(actions)
        if isinstance(self.engine, NativeEngine):
            self.games.run(_STEP | self._asked_for, sheets)
            self._written, self._asked_for = self._asked_for, 0
        else:
            finals, self._written = self._step_through_engine(sheets, actions), 0
        return self._settle(sheets.step, finals)

    def _step_through_engine(self, sheets: Sheets, actions: Sequence[TeamActions]) -> list[Observation[Array] | None]:
        """Returns each team's last observation, if a server was lost."""
        self.games.run(Work.ORDER, sheets)
        self.engine.step(self.games.channel.commands)
        finals: list[Observation[Array] | None] = [None] * len(actions)
        if (self.engine.state.end_reason == _LOST).any():
            last = self.games.new_sheets()
            self.games.run(_OBSERVE * (2 ** len(actions) - 1), last)
            finals = [
                None if given.actions is None else one for given, one in zip(actions, last.observations, strict=True)
            ]
        self.games.run(Work.JUDGE, sheets)
        if self.games.records["restarts"].any():
            self._restart_through_engine(sheets)
        return finals

    def _restart_through_engine(self, sheets: Sheets) -> None:
        self.games.run(Work.DRAW if self.spec.external_worlds else Work.DRAW | Work.RECAST, sheets)
        self.engine.reset(*self.games.drawn())
        self.games.run(Work.OPEN, sheets)

    def _settle(self, step: Step, finals: Sequence[Observation[Array] | None]) -> StepResult:
        """A time-out is judged and rewarded, so it is a true end. Only a lost server truncates."""
        returns = rewards.add_up(step, paid := rewards.pay(step, self.reward), self.returns)
        (ended,), (cut,) = step.ended.nonzero(), (step.end_reason == _LOST).nonzero()
        ranking = step.ranking[ended]
        results = EpisodeResults(
            worlds=ended,
            score=(ranking == 0).astype(np.float64),
            returns=returns[ended],
            ranking=ranking,
            length=step.length[ended],
            end_reasons=tuple(map(end_word, step.end_reason[ended].tolist(), step.wiped_out[ended].tolist())),
        )
        terminated, truncated = np.zeros((2, *step.alive.shape), np.bool_)
        terminated[ended], truncated[cut] = True, True
        by_unit = paid.shared.take(self.roster.team, axis=1, mode="clip")  # a neutral unit's is never read
        by_unit = (by_unit if paid.own is None else by_unit + paid.own).astype(np.float32)
        feedback = tuple(
            TeamFeedback(by_unit[:, own], terminated[:, own], truncated[:, own], final)
            for own, final in zip(self.roster.members, finals, strict=True)
        )
        return StepResult(feedback, results, cut)

    def _check(self, team: int, given: TeamActions) -> None:
        spec = self.spec.teams[team]
        shape, size = (self.num_envs, spec.num_agents, 1), spec.heads[0].size
        for name, worlds in given.scripted.items():
            if name not in self.spec.scripts[team]:
                raise UserError(unknown_name("script", name, self.spec.scripts[team]))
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

    def state_dict(self) -> dict[str, Any]:
        state = self.games.state_dict()
        state["task"]["returns"] = self.returns.copy()
        return {"engine": self.engine.state_dict(), **state}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if missing := {"engine", "task", "scripts"} - set(state):
            raise damaged(f"'{min(missing)}' is missing")
        before = self.state_dict()
        try:
            self._load(state)
        except UserError:
            self._load(before)  # since each part is checked only as it is taken
            raise

    def _load(self, state: Mapping[str, Any]) -> None:
        self.engine.load_state_dict(state["engine"])
        self.games.load_state_dict(state)
        restore({"returns": self.returns}, state["task"])
        self.games.records["restarts"][:], self._written = True, 0
        self.games.run(Work.RECAST, self._sheets)

    def close(self) -> None:
        self.engine.close()
