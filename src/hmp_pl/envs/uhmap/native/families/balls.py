"""Passive balls: they drop straight down, and bounce on the floor or on a body below."""

import math

from hmp_pl.compiler.maths import ZERO, ground_gap2, square
from hmp_pl.envs.uhmap.native.bodies import neighbours_of
from hmp_pl.envs.uhmap.native.bounds import check_walls
from hmp_pl.envs.uhmap.native.movement import set_height
from hmp_pl.envs.uhmap.native.state import TICK, Unit, World


def drop_ball(world: World, ball: Unit) -> None:
    rest, pull = world.rules.ground + ball.radius, world.rules.gravity * TICK
    for uid in neighbours_of(world, ball):
        below = world.units[uid]
        rise2 = square(ball.radius + below.radius) - ground_gap2(ball.position, below.position)
        if rise2 > 0 and below.alive and below.position.z < ball.position.z and below.velocity.z > -2 * pull:
            rest = max(rest, below.position.z + math.sqrt(rise2))
    vz = ball.velocity.z - pull
    z = ball.position.z + vz * TICK
    if z <= rest:
        z, vz = rest, -world.rules.ball_bounce * vz if vz < -2 * pull else ZERO
    set_height(ball, z, vz)
    check_walls(world, ball)
