"""Orders for units (Unreal-MAP's ActionSet2), as arrays and as text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.errors import UserError


class Verb(IntEnum):
    KEEP = 0
    IDLE = 1  # argument: an index into IDLE_WORDS
    MOVE = 2  # argument: an index into DIRECTIONS, or AT_POINT
    PATROL = 3  # the same
    ATTACK = 4  # argument: a UID


IDLE_WORDS = (
    "DynamicGuard",
    "StaticAlert",
    "AggressivePersue",  # the server's spelling
    "AsFarAsPossible",
    "StayWhenTargetInRange",
    "StayWhenTargetInHalfRange",
)
_DIAGONAL = 0.7071
DIRECTIONS = {
    "Dir+X": (1.0, 0.0),
    "Dir+Y": (0.0, 1.0),
    "Dir-X": (-1.0, 0.0),
    "Dir-Y": (0.0, -1.0),
    "Dir+X+Y": (_DIAGONAL, _DIAGONAL),
    "Dir-X+Y": (-_DIAGONAL, _DIAGONAL),
    "Dir-X-Y": (-_DIAGONAL, -_DIAGONAL),
    "Dir+X-Y": (_DIAGONAL, -_DIAGONAL),
}
AT_POINT = -1
NOBODY = -1

PREFIX = "ActionSet2::"
TRAVEL_VERBS = {"SpecificMoving": Verb.MOVE, "PatrolMoving": Verb.PATROL}

_STANCES = {word.upper(): index for index, word in enumerate(IDLE_WORDS)}
_HEADINGS = {word.upper(): index for index, word in enumerate(DIRECTIONS)}
_POINT = re.compile(r"\s+".join(rf"{axis}=([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:E[-+]?\d+)?)" for axis in "XYZ"))


class Command(NamedTuple):
    verb: Verb
    argument: int = 0
    point: tuple[float, ...] = (0.0, 0.0, 0.0)


def parse_command(text: str, uids: Mapping[str, int] | None = None) -> Command:
    """Read an order such as `Idle;StaticAlert`. `uids` resolves the names `UID-12` and `T1-2`.

    As on the server, case matters in the verb but not in its argument.
    """
    word, _, argument = text.removeprefix(PREFIX).partition(";")
    argument = argument.upper()
    if word == "N/A":
        return Command(Verb.KEEP)
    if word == "Idle" and argument in _STANCES:
        return Command(Verb.IDLE, _STANCES[argument])
    if word == "SpecificAttacking":
        return Command(Verb.ATTACK, (uids or {}).get(argument, NOBODY))
    if word in TRAVEL_VERBS and argument in _HEADINGS:
        return Command(TRAVEL_VERBS[word], _HEADINGS[argument])
    if word in TRAVEL_VERBS and (point := _POINT.fullmatch(argument)):
        return Command(TRAVEL_VERBS[word], AT_POINT, tuple(map(float, point.groups())))
    raise UserError(f"'{text}' is not an order; examples are 'Idle;StaticAlert' and 'PatrolMoving;Dir+X'")


@dataclass(frozen=True)
class Commands:
    """One order for each unit of each world."""

    verb: Array  # int32 [env, unit]
    argument: Array  # int32 [env, unit]
    point: Array  # float32 [env, unit, 3]

    @classmethod
    def keep(cls, num_envs: int, num_units: int) -> Self:
        """Orders that change nothing."""
        shape = (num_envs, num_units)
        return cls(np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros((*shape, 3), np.float32))

    def put(self, where: object, command: Command) -> None:
        """Give one order to the units that the numpy index `where` selects."""
        for array, value in zip(vars(self).values(), command, strict=True):
            array[where] = value
