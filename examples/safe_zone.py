"""A battle whose safe zone shrinks: one rule and one reward. conf/env/safe_zone.yaml beside it sets up the task.

HMP_PL_PLUGINS=examples/safe_zone.py hmp-pl train --config-dir examples/conf env=safe_zone
"""

from hmp_pl.api import TICK_SECONDS, Battle, Record, Step, hurt, living, register_reward, register_rule, reshape

ZONE = 0  # the first of env.obstacles. It blocks nothing, but agents observe it and replays draw it


class Zone(Record):
    speed: float = 180.0  # a field with a default is a setting: env.rules.shrink.speed=120
    least_radius: float = 600.0
    damage: float = 15.0  # in each second outside
    seconds_outside: float  # any other is state, which is saved, and is zero when an episode starts


def shrink(battle: Battle, own: Zone) -> None:
    """The zone closes in, and the storm beyond it grows worse for as long as anyone stays there."""
    zone, is_anyone_outside = battle.terrain.obstacles[ZONE], False
    reshape(battle, ZONE, zone.x, zone.y, max(zone.radius - own.speed * TICK_SECONDS, own.least_radius))
    for uid in living(battle):
        place = battle.units[uid].position
        if (place.x - zone.x) ** 2 + (place.y - zone.y) ** 2 > zone.radius**2:
            hurt(battle, uid, own.damage * (1 + own.seconds_outside / 10) * TICK_SECONDS)
            is_anyone_outside = True
    own.seconds_outside = own.seconds_outside + TICK_SECONDS if is_anyone_outside else 0


def damage_traded(step: Step) -> object:
    """Pays each agent for the damage that it dealt, less half of what it took."""
    return step.damage_dealt - step.damage_taken / 2


register_rule("shrink", shrink)
register_reward("damage_traded", damage_traded)
