"""The arrays that pass between a task and an engine, as compiled rules see them."""

import numpy as np

from hmp_pl.compiler.language import Array, Double, Key, Linked, Matrix, Record, Vector
from hmp_pl.compiler.memory import Device, Records, Tables
from hmp_pl.envs.uhmap.terrain.state import Obstacle, Terrain
from hmp_pl.envs.uhmap.units.commands import Commands
from hmp_pl.envs.uhmap.world import Spawn, WorldState


class Report(Record):
    """One world of a `WorldState`."""

    alive: Array[bool]
    position: Array[Vector]
    velocity: Array[Vector]
    yaw: Array[float]
    hp: Array[float]
    max_speed: Array[float]
    distance: Matrix[float]
    surveyed: Matrix[float]
    object_position: Array[Vector]
    object_velocity: Array[Vector]
    object_yaw: Array[float]
    flag_object: Array[int]
    flag_team: Array[int]
    events: Matrix[int]
    num_events: Linked[int]
    steps: Linked[int]
    end_reason: Linked[int]
    winner: Linked[int]


class Orders(Record):
    """One world of some `Commands`."""

    verb: Array[int]
    argument: Array[int]
    point: Array[Vector]


class Start(Record):
    """One world of a `Spawn`."""

    position: Matrix[Double]
    yaw: Array[Double]
    hp: Array[Double]
    seed: Linked[Key]


class Channel:
    """The engine writes `state`, and the task writes `commands`, `spawn` and the terrain."""

    def __init__(self, device: Device, state: WorldState, num_obstacles: int = 0) -> None:
        num_envs, num_units = state.alive.shape
        orders, start = Records(device, Orders, num_envs), Records(device, Start, num_envs)
        self.device, self.state, self.paused = device, state, device.zeros((num_envs,), np.bool_)
        self.commands = Commands(*(orders.allocate(name, num_units) for name in ("verb", "argument", "point")))
        yaw, hp = (start.allocate(name, num_units) for name in ("yaw", "hp"))
        self.spawn = Spawn(start.allocate("position", num_units, 3), yaw, hp, start.allocate("seed"))
        self.records = {"report": Records(device, Report, num_envs, **vars(state)), "orders": orders, "start": start}
        self.obstacles = Tables(device, Obstacle, num_envs, num_obstacles)
        self.records["terrain"] = Records(device, Terrain, num_envs, obstacles=self.obstacles, count=num_obstacles)
