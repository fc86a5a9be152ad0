"""Works out who healed whom, which no engine reports."""

import numpy as np

from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.native.traits import may_heal
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.replay.battle.format import Effect
from hmp_pl.replay.battle.tape import Frames


def find_healing(frames: Frames, roster: Roster, assumptions: Assumptions) -> list[Effect]:
    """A drone heals during the steps that a hurt ally begins within its range."""
    alive, position, hp = frames.alive[:-1], frames.position[:-1], frames.hp[:-1]
    hurt = alive & (hp.round(1) < hp[0])
    effects, helped = [], may_heal(roster, assumptions)
    for drone, unit in enumerate(roster.units):
        if not unit.unit_class.heal_per_tick:
            continue
        near = np.linalg.norm(position - position[:, drone, None], axis=2) <= unit.fire_range
        healing = hurt & helped[drone] & near & alive[:, drone, None]
        allies, edges = np.diff(healing.T, prepend=False, append=False).nonzero()
        for ally, (start, end) in zip(allies[::2].tolist(), edges.reshape(-1, 2).tolist(), strict=True):
            effects.append(Effect(kind="heal", source=drone, target=ally, start=start, end=end))
    return effects
