"""Keeps a copy of what passes between a task and its engine."""

from typing import Any, NamedTuple

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.units.commands import Commands
from hmp_pl.replay.battle.obstacles import read_prisms
from hmp_pl.replay.battle.slow_motion import SlowMotion


class Frames(NamedTuple):
    """World 0 at the start and after each step. Arrays are [frame, unit], [frame, object] or [frame, obstacle]."""

    alive: Array
    position: Array
    yaw: Array
    hp: Array  # the true number, also where a server would report none
    docked: Array
    caught: Array
    object_position: Array
    holder: Array  # empty on a level where no object acts
    prisms: Array


class Remains(NamedTuple):
    """What a referee weighs at the end. Lists are by team."""

    has_named_winner: bool  # by the engine
    survivors: list[int]
    hit_points: list[float]
    steps_with_flag: list[int]


class Tape:
    """Stands in for an engine, because an env restarts a finished world before anyone else can see how it ended."""

    def __init__(self, env: TaskEnv) -> None:
        assert isinstance(env.engine, NativeEngine), "only the native engine shows its shots"
        self.engine = env.engine
        self.slow_motion = SlowMotion(env.settings)
        self._has_rules = bool(env.settings.added_rules)
        self.remains: Remains | None = None  # once the episode has ended
        self._roster, self._steps_with_flag = env.roster, np.zeros(env.roster.num_teams, int)
        self._frames = [self._frame()]
        self._commands: list[list[Array]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self.engine, name)

    def step(self, commands: Commands) -> None:
        before = self.engine.state_dict()
        self.engine.step(commands)
        # An air show has thousands of steps, and nothing to time in most of them.
        if self.engine.traits["weapon"].any() or self.engine.state.num_events[0] or self._has_rules:
            self.slow_motion.watch(before, len(self._commands), self.engine.state.alive[0])
        self._commands.append([array[0].copy() for array in vars(commands).values()])
        self._frames.append(self._frame())
        state, roster = self.engine.state, self._roster
        self._steps_with_flag += (state.flag_team[0, :, None] == np.arange(roster.num_teams)).sum(axis=0)
        if state.end_reason[0] != EndReason.RUNNING:
            teams = state.strengths(0, roster)
            survivors, hit_points = [team[0] for team in teams], [team[1] for team in teams]
            self.remains = Remains(bool(state.winner[0] >= 0), survivors, hit_points, self._steps_with_flag.tolist())

    def frames(self) -> Frames:
        return Frames(*map(np.array, zip(*self._frames, strict=True)))

    def commands(self) -> Commands:
        """Steps take the place of worlds."""
        return Commands(*map(np.array, zip(*self._commands, strict=True)))

    def _frame(self) -> list[Array]:
        engine, state = self.engine, self.engine.state
        marks = [engine.units[name] > 0 for name in ("docked", "caught")]
        units = (state.alive, state.position, state.yaw, engine.units["hp"], *marks)
        copies = [array[0].copy() for array in (*units, state.object_position, engine.items["holder"])]
        return [*copies, read_prisms(engine.channel, engine.scenery.rules["ground"])]
