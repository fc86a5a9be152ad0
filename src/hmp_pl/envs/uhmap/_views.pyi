from hmp_pl.envs.protocol import Array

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
