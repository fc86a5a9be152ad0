"""Turns actions into orders, and keeps each agent's memory of them."""

from hmp_pl.compiler.language import Vector, own
from hmp_pl.envs.uhmap.task.state import NO_SCRIPT, Game, Menu, Sheet, Team
from hmp_pl.envs.uhmap.units.commands import AT_POINT, Verb


def give(game: Game, uid: int, verb: int, argument: int) -> None:
    game.orders.verb[uid], game.orders.argument[uid] = verb, argument


def send(game: Game, uid: int, verb: int, point: Vector) -> None:
    give(game, uid, verb, AT_POINT)
    game.orders.point[uid] = point


def give_action(game: Game, uid: int, menu: Menu, agent: int, action: int) -> None:
    give(game, uid, menu.verbs[agent][action], menu.arguments[agent][action])
    game.orders.point[uid] = menu.points[action]


def script_of(game: Game, sheet: Sheet, team: Team) -> int:
    """A number that is not that of one of the team's scripts stands for none, and so does any in a paused world."""
    script = sheet.scripts[team.number]
    return script if 0 <= script < len(team.has_script) and team.has_script[script] and not game.paused else NO_SCRIPT


def give_orders(game: Game, sheet: Sheet) -> None:
    """A number that is no action changes nothing."""
    for number in range(len(game.task.teams)):
        team = game.task.teams[number]
        if script_of(game, sheet, team) == NO_SCRIPT:
            for uid in own(team.members):
                if 0 <= sheet.actions[uid] < len(team.actions.points):
                    give_action(game, uid, team.actions, uid - team.start, sheet.actions[uid])
                else:
                    give(game, uid, Verb.KEEP, 0)


def remember_orders(game: Game, sheet: Sheet) -> None:
    for number in range(len(game.task.teams)):
        team = game.task.teams[number]
        for uid in own(team.members):
            agent, action = game.agents[uid], sheet.actions[uid]
            if 0 <= action < len(team.actions.points):
                changes = (action != team.no_order) & (action != agent.order)
                agent.order, agent.order_age = (action, 0) if changes else (agent.order, agent.order_age + 1)
