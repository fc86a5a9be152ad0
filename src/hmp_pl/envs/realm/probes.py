"""What an agent would see on each tile of a map, for drawing a critic's opinion of it."""

from collections.abc import Iterator
from contextlib import closing
from operator import itemgetter

import numpy as np

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.realm.env import RealmEnv
from hmp_pl.envs.realm.settings import RealmSettings
from hmp_pl.envs.realm.terrain import Tile

_TILES_AT_ONCE = 256


def lone_views(settings: RealmSettings, tiles: Array) -> Iterator[tuple[Array, Observation[Array]]]:
    """Walkable tiles, counted row by row, and for each a realm in which agent 0 stands there alone.

    It is healthy, no longer immune, and has half its food and water, so that it matters what is near.
    """
    rules, count = settings.rules, min(_TILES_AT_ONCE, settings.max_envs)
    walkable = np.flatnonzero(tiles >= Tile.FOREST)
    probe = {"alive": 1, "age": rules.immune_ticks, "health": rules.health}
    probe |= {"food": rules.food // 2, "water": rules.water // 2}
    with closing(RealmEnv(settings.model_copy(update={"num_envs": count}))) as env:
        state = env.state_dict()
        state["tiles"][:], state["share"][:] = tiles, settings.share
        for name, value in probe.items():
            state[name][:, 0] = value
        for places in np.array_split(walkable, range(count, len(walkable), count)):
            state["row"][:, 0], state["column"][:, 0] = np.divmod(np.resize(places, count), settings.width)
            env.load_state_dict(state)
            yield places, env.observe(0).map(itemgetter(slice(len(places))))
