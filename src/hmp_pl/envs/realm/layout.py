"""The arrays that the kernel shares with Python, and what their parts mean. `state.pxi` mirrors them."""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from hmp_pl.envs.protocol import ActionHead, TeamSpec
from hmp_pl.envs.realm.settings import RealmSettings, Styles

MOVES = {"stay": (0, 0), "north": (0, -1), "south": (0, 1), "west": (-1, 0), "east": (1, 0)}
STYLES = tuple(Styles.model_fields)
SCRIPTS = ("forager", "hunter", "idle")
OWN_FEATURES = ("age", "health", "food", "water", "row", "column", "damage", "frozen", "immune")
ENTITY_FEATURES = (*OWN_FEATURES, "kin")
CHANNELS = ("lava", "water", "stone", "forest", "scrub", "occupants")


class Fate(IntEnum):
    ALIVE = 0
    LAVA = 1
    KILLED = 2
    STARVED = 3  # of hunger or of thirst


def _record(*fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int32) for name in fields])


# Agent `i` of population `p` is number `p * share + i`. An empty place is all zeros.
AGENT = _record("alive", "age", "health", "food", "water", "row", "column", "damage", "frozen")
# What the last tick did to each agent, which outlasts a newborn taking its place.
OUTCOME = _record("fate", "age", "row", "column", "target", "style", "dealt", "killer")
REALM = np.dtype([(name, np.int64) for name in ("stream", "share", "next_population")])


def team_spec(settings: RealmSettings) -> TeamSpec:
    view = 2 * settings.rules.sight + 1
    return TeamSpec(
        agent_types=(0,) * settings.share,
        type_names=("agent",),
        num_rows=settings.cap,
        num_features=len(ENTITY_FEATURES),
        num_slots=settings.slots,
        num_own_features=len(OWN_FEATURES),
        num_state_features=2,
        heads=(
            ActionHead(tuple(MOVES), (-1,) * len(MOVES), tuple(MOVES.values())),
            replace(ActionHead.numbered(len(STYLES)), names=STYLES),
            ActionHead.numbered(settings.slots + 1, points_at="slots"),  # the last is nobody
        ),
        grid_shape=(len(CHANNELS), view, view),
        cell_feature=OWN_FEATURES.index("row"),
    )
