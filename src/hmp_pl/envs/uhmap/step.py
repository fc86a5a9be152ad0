"""The one kernel: a whole step of a world, or those stages of it that the host asks for."""

from enum import IntFlag

from hmp_pl.compiler.language import Array, leads, meet
from hmp_pl.envs.uhmap.native.recasting import recast
from hmp_pl.envs.uhmap.native.starting import start_episode
from hmp_pl.envs.uhmap.native.state import World
from hmp_pl.envs.uhmap.native.stepping import advance
from hmp_pl.envs.uhmap.scripts import run_scripts
from hmp_pl.envs.uhmap.task.observer import observe
from hmp_pl.envs.uhmap.task.orders import give_orders, remember_orders
from hmp_pl.envs.uhmap.task.referee import judge, note_before, open_books
from hmp_pl.envs.uhmap.task.spawning import draw_episode
from hmp_pl.envs.uhmap.task.state import Game, Sheet


class Work(IntFlag):
    """With a server, the host makes its requests between the task's stages. An engine alone has no games."""

    ORDER = 1
    ADVANCE = 2
    JUDGE = 4
    DRAW = 8  # this and the next three are for the worlds that restart
    RECAST = 16
    START = 32
    OPEN = 64
    RESET = 128  # as START, for the worlds that the engine's own flag marks
    OBSERVE = 256  # for team 0; each further team has the next bit


RESTART = Work.DRAW | Work.RECAST | Work.START | Work.OPEN
STEP = Work.ORDER | Work.ADVANCE | Work.JUDGE | RESTART
_RESTART = int(RESTART)


def play(index: int, work: int, worlds: Array[World], games: Array[Game], sheets: Array[Sheet]) -> None:
    world, game, sheet = worlds[index], games[index], sheets[index]
    if work & Work.ORDER:
        note_before(game, sheet.facts)
        give_orders(game, sheet)
        if leads():
            run_scripts(game, sheet)
    if work & Work.ADVANCE:
        advance(world)
        meet()
    if work & Work.JUDGE:
        remember_orders(game, sheet)
        judge(game, sheet.facts)
        meet()
    if work & _RESTART and game.restarts:
        if work & Work.DRAW and leads():
            draw_episode(game)
        meet()
        if work & Work.RECAST:
            recast(world, game.task.curriculum.traits, game.task.curriculum.units, game.values)
        if work & Work.START:
            start_episode(world)
        if work & Work.OPEN:
            open_books(game)
        meet()
    if work & Work.RESET and world.restarts:
        start_episode(world)
    teams = work // Work.OBSERVE
    if teams:
        observe(game, sheet, teams)
