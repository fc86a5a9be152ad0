"""Writes the teams' observations from the engine's report."""

from hmp_pl.compiler.language import BLOCK, Array, Vector, among, bit_if, f32, is_among, leads, meet, rare, shared_out
from hmp_pl.compiler.maths import ONE, ZERO
from hmp_pl.envs.uhmap.task.state import UNWRITTEN, Game, Sheet, Team, View
from hmp_pl.envs.uhmap.task.views import fill_views, shuffle_views

# Upstream's features. Columns 0 to 9 are the bits of the UID, and then come its index, team, life and UID.
INDEX, ALIVE, POSITION, VELOCITY, HP, YAW, TOP_SPEED, NUM_FEATURES = 10, 12, 14, 17, 20, 21, 22, 23
_ORDER_AGE_CAP = f32(16)  # steps


def _write_vector(row: Array[float], column: int, vector: Vector) -> None:
    row[column], row[column + 1], row[column + 2] = vector.x, vector.y, vector.z


def _fill_table(game: Game, team: Team, view: View) -> None:
    """A dead unit's row is zero."""
    report, num_units = game.report, len(game.agents)
    for uid in shared_out(num_units):
        row, identity = view.entities[team.row_of[uid]], team.identity[team.row_of[uid]]
        if report.alive[uid]:
            for column in range(POSITION):
                row[column] = identity[column]
            _write_vector(row, POSITION, report.position[uid])
            _write_vector(row, VELOCITY, report.velocity[uid])
            row[HP], row[YAW], row[TOP_SPEED] = report.hp[uid], report.yaw[uid], report.max_speed[uid]
        else:
            for column in range(NUM_FEATURES):
                row[column] = ZERO
    for index in shared_out(game.task.num_objects):
        row, identity = view.entities[num_units + index], team.identity[num_units + index]
        for column in range(POSITION):
            row[column] = identity[column]
        _write_vector(row, POSITION, report.object_position[index])
        _write_vector(row, VELOCITY, report.object_velocity[index])
        row[HP], row[YAW], row[TOP_SPEED] = -ONE, report.object_yaw[index], ZERO


@rare
def _show_obstacles(game: Game, team: Team, view: View) -> None:
    """Their sizes stand where a unit has its velocity and its hit points, so that networks read them as they are."""
    first, terrain = len(game.agents) + game.task.num_objects, game.terrain
    for index in shared_out(terrain.count):
        row, identity, one = view.entities[first + index], team.identity[first + index], terrain.obstacles[index]
        if is_among(terrain.present, index):
            for column in range(POSITION):
                row[column] = identity[column]
            _write_vector(row, POSITION, Vector(one.x, one.y, one.top))
            _write_vector(row, VELOCITY, Vector(one.facing_x, one.facing_y, ZERO) * one.half_length)
            row[HP], row[YAW], row[TOP_SPEED] = one.half_width + one.radius, one.yaw, ZERO
        else:
            for column in range(NUM_FEATURES):
                row[column] = ZERO


def _show_orders(game: Game, team: Team, view: View) -> None:
    """The standing order is one-hot, and its age comes last."""
    for index in shared_out(team.end - team.start):
        agent, row = game.agents[team.start + index], view.own[index]
        if view.shown_order[index] == UNWRITTEN:
            for column in range(len(row)):
                row[column] = ZERO
        else:
            row[view.shown_order[index]] = ZERO
        view.shown_order[index] = agent.order
        row[agent.order], row[len(row) - 1] = ONE, min(f32(agent.order_age), _ORDER_AGE_CAP) / _ORDER_AGE_CAP
        view.alive[index] = game.report.alive[team.start + index]


def _show_legal_actions(game: Game, team: Team, view: View) -> None:
    for action in shared_out(len(team.actions.target_uids)):
        target = team.actions.target_uids[action]
        is_open = target < 0 or game.report.alive[target] or not game.task.masks_dead_targets
        if is_open != view.shown_targets[action]:
            view.shown_targets[action] = is_open
            for index in range(team.end - team.start):
                view.legal[index][action] = is_open & team.actions.available[index][action]


@rare
def observe(game: Game, sheet: Sheet, teams: int) -> None:
    """`teams` has a bit for each that is to be observed. Nobody looks at a paused world, so any observation will do."""
    for number in among(0, teams if game.paused else 0):
        teams ^= bit_if(sheet.views[number].shown_order[0] != UNWRITTEN, number)
    if not teams:
        return
    for block in shared_out(len(game.living)):
        living = 0
        for uid in range(BLOCK * block, min(BLOCK * (block + 1), game.task.num_agents)):
            living |= bit_if(game.report.alive[uid], uid)
        game.living[block] = living
    meet()
    fill_views(game, sheet, teams)
    for number in among(0, teams):
        team, view = game.task.teams[number], sheet.views[number]
        _fill_table(game, team, view)
        if game.task.obstacle_slots:
            _show_obstacles(game, team, view)
        if game.task.shuffles:
            shuffle_views(game, team, view)
        _show_orders(game, team, view)
        _show_legal_actions(game, team, view)
        if leads():
            view.state[0] = game.report.steps / game.task.max_steps
