"""A small battle on the native engine, set up unit by unit."""

import contextlib
import dataclasses

import numpy as np

from hmp_pl.compiler.layout import dtype_of, fields_of
from hmp_pl.envs.uhmap.levels import BATTLE_LEVEL, LEVELS
from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.native.state import Flight
from hmp_pl.envs.uhmap.units.commands import Commands, parse_command
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.units.settings import UnitSettings
from hmp_pl.envs.uhmap.world import Spawn
from tests.envs.uhmap.terrain import stand

TICK = 0.0390625
RADIUS = 87.2155
REST = 100 + RADIUS  # the height of a car's centre
HP = 1000

_CAR = {
    "class_name": "RLA_CAR",
    "speed": 600,
    "damage": 20,
    "cooldown": 1,
    "perception_range": 2500,
    "guard_range": 1700,
    "fire_range": 1400,
    "scale": 1,
    "dodge": 0,
}


@dataclasses.dataclass(frozen=True)
class Placed:
    settings: UnitSettings
    position: tuple[float, float, float]
    yaw: float


def car(x, y=0, *, z=None, yaw=0, hp=HP, order="Idle;StaticAlert", **changes):
    """A missile car, already on the ground. `order` runs at spawn, so it acts from tick 1."""
    settings = UnitSettings.parse(_CAR | {"hp": hp, "initial_order": order} | changes)
    return Placed(settings, (x, y, 100 + settings.radius if z is None else z), yaw)


def laser(x, y=0, **changes):
    """Deals exactly 1 a tick, so the hit points that its target has lost count the ticks of fire."""
    return car(x, y, **{"class_name": "RLA_CAR_Laser", "damage": 1 / TICK} | changes)


def dummy(x, y=0, **changes):
    """A blind car: it moves when told to, and never fires."""
    return car(x, y, **{"perception_range": 1} | changes)


def drone(x, y=0, **changes):
    """A support drone, blind unless given a `perception_range`."""
    stock = {"class_name": "RLA_UAV_Support", "z": 1000, "speed": 900, "guard_range": 1800, "fire_range": 1700}
    return dummy(x, y, **stock | changes)


def unit(class_name, x, y=0, z=None, *, floor=100, yaw=0, **changes):
    """Of any class, with the original client's defaults but no dodging. By default it stands on the floor."""
    settings = UnitSettings.parse({"class_name": class_name, "dodge": 0} | changes)
    height = max(settings.radius, settings.unit_class.half_height * settings.scale)
    return Placed(settings, (x, y, floor + height if z is None else z), yaw)


def bystander():
    """Keeps a team in the game, far from everything."""
    return dummy(-9000, -9000)


def point(x, y=0, z=REST):
    return f"X={x:f} Y={y:f} Z={z:f}"


@contextlib.contextmanager
def edited(tables, name):
    yield (values := tables[name].copy())
    tables[name] = values


class Scenario:
    """UIDs count through team 0 and then team 1. The properties show world 0.

    UID 0 first looks around on tick 12, and UID i on tick i. The first tick also lands every car, so a car that has
    orders from its spawn drives from tick 2.
    """

    def __init__(
        self,
        team0,
        team1,
        *,
        level=BATTLE_LEVEL,
        max_steps=1000,
        num_envs=1,
        ticks=12,
        device="cpu",
        obstacles=(),
        **assumptions,
    ):
        self.roster = Roster([[unit.settings for unit in team] for team in (team0, team1)])
        self.engine = NativeEngine(
            self.roster,
            num_envs,
            level=LEVELS[level],
            step_seconds=ticks * TICK,
            max_steps=max_steps,
            device=device,
            num_obstacles=len(obstacles),
            assumptions=Assumptions.parse(assumptions),
        )
        stand(self.engine, obstacles)
        self.state, self._placed = self.engine.state, [*team0, *team1]
        self.reset()

    def reset(self):
        worlds = np.arange(len(self.state.alive))
        position, yaw, hp = zip(*((u.position, u.yaw, u.settings.hp[0]) for u in self._placed), strict=True)
        self.engine.reset(worlds, Spawn(np.array(position), np.array(yaw), np.array(hp), worlds * 7919 + 1))

    def step(self, orders=None):
        """Run 12 ticks and then hand over `orders`, a dict from UID to text or `Command`."""
        commands = Commands.keep(*self.state.alive.shape)
        for uid, order in (orders or {}).items():
            command = parse_command(order, self.roster.uids) if isinstance(order, str) else order
            commands.put((slice(None), uid), command)
        self.engine.step(commands)
        return self

    def run(self, steps):
        for _ in range(steps):
            self.step()
        return self

    def displace(self, uid, x, y=0):
        """Move a unit, leaving its guard point behind."""
        with edited(self.engine.units, "position") as place:
            place["x"][:, uid], place["y"][:, uid] = x, y
        return self

    def teleport(self, uid, x, y=0):
        """Move a unit with its guard point, so that it stays there."""
        units = self.displace(uid, x, y).engine.units
        with edited(units, "guard_point") as place:
            place[:, uid] = units["position"][:, uid]
        return self

    def wound(self, uid, damage):
        with edited(self.engine.units, "hp") as hp:
            hp[:, uid] -= damage
        return self

    def kill(self, uid):
        """Put a unit on a kill wall, where it dies on the next tick."""
        return self.teleport(uid, 10_000, 9000)

    @property
    def x(self):
        return self.state.position[0, :, 0].tolist()

    @property
    def y(self):
        return self.state.position[0, :, 1].tolist()

    @property
    def z(self):
        return self.state.position[0, :, 2].tolist()

    @property
    def speed(self):
        return np.linalg.norm(self.state.velocity[0], axis=1).tolist()

    @property
    def yaw(self):
        return self.state.yaw[0].tolist()

    @property
    def alive(self):
        return self.state.alive[0].tolist()

    @property
    def lost(self):
        """The hit points that each unit is short of."""
        return [unit.settings.hp[0] - hp for unit, hp in zip(self._placed, self.state.hp[0].tolist(), strict=True)]

    @property
    def events(self):
        return [tuple(event) for event in self.state.events[0, : self.state.num_events[0]].tolist()]

    @property
    def ending(self):
        """The server's word and the winner that it names, just after the episode has ended."""
        return (self.state.end_reason_text(0), int(self.state.winner[0])) if self.state.end_reason[0] else None

    @property
    def shots(self):
        """The missiles and beams under way, oldest first."""
        fields = [self.engine.shots[name][0, : self.engine.worlds["num_shots"][0]] for name in fields_of(Flight)]
        return np.rec.fromarrays(fields, dtype=dtype_of(Flight))

    def guard_point(self, uid):
        return self.engine.units["guard_point"][0, uid].tolist()

    def doing(self, uid):
        """The verb of the order that the unit is carrying out."""
        return self.engine.units["state"][0, uid]


def with_uid(uid, unit):
    """A team in which `unit` has that UID, and so takes its first look on that tick."""
    return [*(dummy(-9000 + 400 * index, 9000) for index in range(uid)), unit]
