"""Keeps a copy of what passes between a battle and its engine."""

from dataclasses import dataclass
from typing import Any

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.commands import Command, Commands, Verb
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.replay.slow_motion import SlowMotion


@dataclass(frozen=True)
class Frame:
    """World 0 after a step. Arrays are [unit]."""

    alive: Array
    position: Array
    yaw: Array
    hp: Array


class Tape:
    """Stands in for an engine, because an env restarts a finished world before anyone else can see how it ended."""

    def __init__(self, env: TaskEnv) -> None:
        self._engine = env.engine
        self.slow_motion = SlowMotion(env.settings, env.roster)  # stays empty for a server, which reports no shots
        self.frames: list[Frame] = []
        self.commands: list[list[Command]] = []  # [step][unit]
        self._keep_frame()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def step(self, commands: Commands) -> None:
        given = zip(commands.verb[0].tolist(), commands.argument[0].tolist(), commands.point[0].tolist(), strict=True)
        self.commands.append([Command(Verb(verb), argument, tuple(point)) for verb, argument, point in given])
        if isinstance(self._engine, NativeEngine):
            self.slow_motion.preview(self._engine)
        self._engine.step(commands)
        self._keep_frame()

    def _keep_frame(self) -> None:
        state = self._engine.state
        frame = Frame(*(array[0].copy() for array in (state.alive, state.position, state.yaw, state.hp)))
        dead = ~frame.alive
        frame.hp[frame.hp < 0] = 1  # a class that reports none is whole until it dies
        frame.hp[dead] = 0
        if self.frames and not isinstance(self._engine, NativeEngine):
            # A server says nothing of the dead, so they stay where they were last seen.
            frame.position[dead], frame.yaw[dead] = self.frames[-1].position[dead], self.frames[-1].yaw[dead]
        self.frames.append(frame)
