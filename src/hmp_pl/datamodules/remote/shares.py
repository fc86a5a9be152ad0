"""Divides a run's worlds among processes, and puts their results together again.

A world keeps its number, and so its random streams, whoever holds it.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from hmp_pl.envs.catalogue import EnvSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.task.settings import TaskSettings


def divide(num_worlds: int, parts: int) -> list[slice]:
    """Consecutive shares that differ by at most one world."""
    return list(itertools.starmap(slice, itertools.pairwise(num_worlds * part // parts for part in range(parts + 1))))


def settings_for(settings: EnvSettings, share: slice) -> EnvSettings:
    changes: dict[str, object] = {"num_envs": share.stop - share.start}
    if isinstance(settings, TaskSettings) and settings.unreal.addresses:
        changes["unreal"] = settings.unreal.model_copy(update={"address": settings.unreal.addresses[share]})
    return settings.model_copy(update=changes)


def join_observations(parts: Sequence[Observation[Array]]) -> Observation[Array]:
    return Observation(**{name: np.concatenate([part.blocks[name] for part in parts]) for name in parts[0].blocks})
