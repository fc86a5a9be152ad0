"""Gives each episode its random keys and its start. Only the leading lane runs this."""

import math

from hmp_pl.compiler.language import Double, Key, among, rare
from hmp_pl.compiler.maths import cos, fold, sin, uniform
from hmp_pl.envs.uhmap.task.landscaping import lay_out_obstacles
from hmp_pl.envs.uhmap.task.state import Game, Lines

# What an episode's key is folded with. Team `t` adds `2 * t` to the last two.
_SPAWN, _SHUFFLE, _SCRIPT = 0, 1, 2
# What a curriculum and the obstacles fold the spawn's key with. They are larger than any number that the units use.
_VALUES, _HP, _SIZE, _PRESENT, _SHIFT, _DELAY, _OBSTACLES = range(2**32, 2**32 + 7)
_CAR_HEIGHT = 500.0


def place_in_line(lines: Lines, team: int, index: int, size: int, air: bool) -> tuple[Double, Double, Double]:
    """The zigzag is upstream's, kept because it shapes results. The host calls this too."""
    rows = lines.air_rows if air else lines.rows
    x = float(2 * lines.spacing * (index - (lines.line_size or size) // 2) // rows)
    depth, z = (lines.depth, lines.air_height) if air else (lines.depth + lines.row_gap * (index % rows), _CAR_HEIGHT)
    if lines.num_teams <= 2:  # mirror images
        return x, depth if team else -depth, z
    turn = 2 * math.pi * team / lines.num_teams
    return x * cos(turn) + depth * sin(turn), x * sin(turn) - depth * cos(turn), z


def _whole(lowest: Double, choices: Double, draw: Double) -> int:
    return int(lowest) + math.floor(draw * choices)


def _shuffle_line(game: Game, key: Key) -> None:
    """The same random order serves every team."""
    most = game.task.teams[0].end
    for index in range(most):
        rank = 0
        for other in range(most):
            rank += (uniform(key, other), other) < (uniform(key, index), index)
        for team in range(len(game.seats)):
            game.agents[team * most + rank].index_in_line = index


def _place_units(game: Game, key: Key) -> None:
    """With a curriculum's sizes, a random part of each roster takes part, and stands as a team of its size would."""
    task, stage, start, num_units = game.task, game.task.curriculum, game.start, len(game.agents)
    size = _whole(stage.least_size, stage.size_choices, uniform(fold(key, _SIZE), 0))
    if size:
        _shuffle_line(game, fold(key, _PRESENT))
    angle = task.max_turn * uniform(key, 0)
    line_cos, line_sin = cos(angle), sin(angle)
    for uid in range(num_units):
        member, index, place = task.members[uid], game.agents[uid].index_in_line, start.position[uid]
        x, y, z = member.place[0], member.place[1], member.place[2]
        is_lined_up = size != 0 and uid < task.num_agents
        if is_lined_up:
            x, y, z = place_in_line(task.lines, member.team, index % size, size, member.flies)
        if member.in_line:  # headings are not turned with the lines: an upstream quirk that shapes results
            x, y = x * line_cos + y * line_sin, y * line_cos - x * line_sin
        place[0], place[1], place[2] = x, y, z
        for axis in range(3):
            place[axis] += uniform(fold(key, num_units + 2), 3 * uid + axis) * member.spread[axis]
        hp, varied = _whole(member.lowest_hp, member.hp_choices, uniform(key, 1 + uid)), stage.hp_ranges[uid]
        if varied[1]:
            hp = _whole(varied[0], varied[1], uniform(fold(key, _HP), uid))
        start.hp[uid], start.yaw[uid] = 0 if is_lined_up and index >= size else hp, member.yaw
    start.seed = fold(key, num_units + 1)
    if game.terrain.count:
        lay_out_obstacles(game, fold(key, _OBSTACLES), angle)


def _shift_units(game: Game, key: Key) -> None:
    """The obstacles go with them. Every length is as likely, so that starts near the task's own are not rare."""
    stage, places, reach = game.task.curriculum, game.start.position, 0.0
    for uid in range(len(game.agents)):
        x, y = places[uid][0], places[uid][1]
        reach = max(reach, math.sqrt(x * x + y * y) + game.task.members[uid].radius)
    for index in among(0, game.terrain.stops_driving):
        obstacle = game.terrain.obstacles[index]
        reach = max(reach, math.sqrt(obstacle.x * obstacle.x + obstacle.y * obstacle.y) + obstacle.reach)
    way, turn = min(max(stage.safe_radius - reach, 0.0), stage.shift) * uniform(key, 0), 2 * math.pi * uniform(key, 1)
    x, y = way * cos(turn), way * sin(turn)
    for uid in range(len(game.agents)):
        places[uid][0] += x
        places[uid][1] += y
    for index in range(game.terrain.count):
        game.terrain.obstacles[index].x += x
        game.terrain.obstacles[index].y += y


def scripts_wait(game: Game) -> bool:
    """Whether a curriculum's delay still holds them back."""
    stage, key = game.task.curriculum, fold(game.spawn_key, _DELAY)
    return (uniform(key, 0) < stage.delay_prob) & (game.report.steps < int(uniform(key, 1) * (stage.delay + 1)))


@rare
def draw_episode(game: Game) -> None:
    """All units of a type share a curriculum's values, except that each draws its own hit points."""
    episode_key, stage = fold(game.world_key, game.episodes), game.task.curriculum
    game.episodes += 1
    for team in range(len(game.seats)):
        game.seats[team].shuffle_key = fold(episode_key, _SHUFFLE + 2 * team)
        game.seats[team].script_key = fold(episode_key, _SCRIPT + 2 * team)
    key = game.spawn_key = fold(episode_key, _SPAWN)
    for index in range(len(game.values)):
        low, high = stage.ranges[index][0], stage.ranges[index][1]
        game.values[index] = low + uniform(fold(key, _VALUES), index) * (high - low)
    _place_units(game, key)
    if stage.shift and uniform(fold(key, _SHIFT), 2) < stage.shift_prob:
        _shift_units(game, fold(key, _SHIFT))
