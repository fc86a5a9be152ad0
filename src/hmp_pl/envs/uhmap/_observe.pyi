from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.world import WorldState

def fill_unit_rows(entities: Array, identity: Array, uid_of_row: Array, world: WorldState) -> None: ...
def fill_views(
    views: Array,
    distance: Array,
    alive: Array,
    uid_of_row: Array,
    ally_slots: int,
    enemy_slots: int,
    sight: float,
    shuffle_keys: Array | None,
) -> None: ...
