"""A scripted team of your own.

HMP_PL_PLUGINS=examples/scripted_team.py hmp-pl eval finish_off
HMP_PL_PLUGINS=examples/scripted_team.py hmp-pl train opponent.name=finish_off
"""

import numpy as np

from hmp_pl.api import register_script


def finish_off(observation, spec, draws):
    """Everyone who can attacks the living enemy with the fewest hit points. The others keep their orders."""
    target_rows = np.array(spec.heads[0].target_rows)  # for each action, the entity that it attacks, or -1
    health = observation.entities[:, None, target_rows, spec.geometry.health]  # [env, 1, action]
    can_attack = observation.legal & (target_rows >= 0) & (health > 0)  # [env, agent, action]
    return np.where(can_attack, health, np.inf).argmin(axis=2)[..., None]


register_script("finish_off", finish_off)
