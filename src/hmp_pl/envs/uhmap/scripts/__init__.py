"""Scripted teams. Like upstream's, they read the true state of the whole world.

A script is a rule that gives an order to each member of a team, the dead too. Only the leading lane runs it. An order
that a unit's class does not take changes nothing, on either engine.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from hmp_pl.compiler.language import Choice, rare
from hmp_pl.envs.uhmap.levels import PROP_CLASSES, Level, Prop
from hmp_pl.envs.uhmap.scripts import base, battle, breaking_bad, demonstrations, kiting, missions
from hmp_pl.envs.uhmap.scripts.base import passive
from hmp_pl.envs.uhmap.task.orders import script_of
from hmp_pl.envs.uhmap.task.spawning import scripts_wait
from hmp_pl.envs.uhmap.task.state import NO_SCRIPT, Game, Sheet, Team
from hmp_pl.errors import UserError, unknown_name


class Script(NamedTuple):
    rule: Callable[[Game, Team], None]
    needs_enemies: bool = True
    needs_classes: tuple[str, ...] = ()  # in any team
    needs_prop: Prop | None = None


def _about_the_drone(rule: Callable[[Game, Team], None]) -> Script:
    return Script(rule, needs_classes=("RLA_UAV_VIP",), needs_prop=Prop.LANDMARK)


SCRIPTS = {
    script.rule.__name__: script
    for script in (
        Script(battle.lined_attack),
        Script(battle.lined_attack_cars),
        Script(battle.lined_attack_fourths),
        Script(battle.seq_fire),
        Script(battle.idle),
        Script(battle.march),
        Script(base.random, needs_enemies=False),
        Script(passive, needs_enemies=False),
        Script(missions.chase),
        Script(missions.attack_post),
        Script(missions.escape_green),
        Script(missions.escape_red),
        Script(missions.escape_hunt),
        Script(missions.carrier_assault),
        Script(missions.capture_flag, needs_prop=Prop.FLAG),
        _about_the_drone(breaking_bad.raid),
        _about_the_drone(breaking_bad.repel),
        _about_the_drone(breaking_bad.blue_strategy),
        _about_the_drone(breaking_bad.red_strategy),
        Script(breaking_bad.seek_landmark, needs_prop=Prop.LANDMARK),
        _about_the_drone(breaking_bad.guard_landmark),
        Script(breaking_bad.stand_guard),
        Script(demonstrations.paint, needs_enemies=False),
        Script(demonstrations.air_show, needs_enemies=False),
        Script(demonstrations.air_attack, needs_enemies=False, needs_classes=("Commander",)),
        Script(kiting.kite),
    )
}
SCRIPT_NUMBERS = {name: number for number, name in enumerate(SCRIPTS)}
_run_script = Choice([script.rule for script in SCRIPTS.values()])


@rare
def run_scripts(game: Game, sheet: Sheet) -> None:
    for number in range(len(sheet.scripts)):
        team = game.task.teams[number]
        script = script_of(game, sheet, team)
        _run_script(script, game, team)  # even while it waits, since some make their plans at the first step
        if script != NO_SCRIPT and scripts_wait(game):
            passive(game, team)


def check_scripts(scripts: Sequence[Sequence[str]], classes: Collection[str], num_teams: int, level: Level) -> None:
    """Refuses a script of `env.scripts` that does not exist, or that looks for something that the task lacks."""
    for name in dict.fromkeys(name for names in scripts for name in names):
        if name not in SCRIPTS:
            raise UserError(f"env.scripts has an {unknown_name('script', name, SCRIPTS)}")
        script = SCRIPTS[name]
        lacking = [f"a {class_name}" for class_name in script.needs_classes if class_name not in classes]
        if script.needs_enemies and num_teams == 1:
            lacking.append("a second team")
        if script.needs_prop is not None and not level.count(script.needs_prop):
            lacking.append(f"a level with a {PROP_CLASSES[script.needs_prop]}")
        if lacking:
            raise UserError(f"the script '{name}' needs {' and '.join(lacking)}; take it out of env.scripts")
