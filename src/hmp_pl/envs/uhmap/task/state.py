"""The records of a task, which are the same on either engine."""

from enum import IntEnum
from typing import Annotated

from hmp_pl.compiler.language import Array, Bits, Double, Key, Linked, Long, Matrix, Record, Set, Short, Vector
from hmp_pl.envs.uhmap.channel import Orders, Report, Start
from hmp_pl.envs.uhmap.terrain.state import Blueprint, Terrain

NO_ACTION = NO_SCRIPT = UNWRITTEN = -1
DRAW = -1


class Measure(IntEnum):
    """What decides an episode that has no named winner."""

    SURVIVORS = 0
    FLAG = 1
    CENTRE = 2
    BREAKOUT = 3
    DRAW = 4


class Member(Record):
    """What a task knows of a unit."""

    team: int
    role: int
    family: int
    flies: bool
    is_support_drone: bool
    is_missile_car: bool
    fire_range: Double
    radius: Double
    place: Annotated[Array[Double], 3]  # before the turn
    spread: Annotated[Array[Double], 3]
    yaw: Double
    in_line: bool
    lowest_hp: Double
    hp_choices: Double


class Menu(Record):
    """An `ActionTable`. The matrices are [agent, action]."""

    verbs: Matrix[Short]
    arguments: Matrix[Short]
    available: Matrix[bool]
    points: Array[Vector]
    target_uids: Array[int]


class Team(Record):
    number: int
    start: int  # its UIDs are from this one up to the next team's
    end: int
    members: Set
    enemies: Set
    enemy_uids: Array[int]
    row_of: Array[Short]  # each unit's in this team's entity table
    identity: Matrix[float]  # the columns of that table that never change
    actions: Menu
    random_actions: Menu
    has_script: Array[bool]  # by `SCRIPT_NUMBERS`
    no_order: int  # the standing order of an agent that has given none
    winner_if_wiped_out: int  # or NOBODY


class Lines(Record):
    """The lines in which teams start, as `env.spawn` gives them."""

    num_teams: int
    line_size: Long  # 0 for the team's size
    rows: Long
    air_rows: Long
    spacing: Long
    row_gap: Long
    depth: Double
    air_height: Double


class Stage(Record):
    """What a curriculum varies, as far as it has come. Without one, every range holds only the task's own value."""

    traits: Array[int]  # these three have an entry for each value that is drawn
    units: Matrix[Bits]
    ranges: Matrix[Double]
    hp_ranges: Matrix[Double]  # for each unit, the lowest and the number of choices, or zeros
    least_size: int
    size_choices: int  # 0 for whole teams
    shift: Double
    shift_prob: Double
    delay: Double
    delay_prob: Double
    safe_radius: Double


class Task(Record):
    members: Array[Member]
    teams: Array[Team]
    num_agents: int  # the UIDs from this one on are of neutral units
    largest_radius: float
    blueprints: Array[Blueprint]
    lines: Lines
    curriculum: Stage
    max_turn: Double  # radians
    max_steps: int
    sight_range: float
    ally_slots: int
    enemy_slots: int
    neutral_slots: int
    obstacle_slots: int
    most_allies: int  # that any agent could see, besides itself
    most_enemies: int
    num_objects: int  # that are observed
    shuffles: bool
    masks_dead_targets: bool
    winners: Array[int]  # by `EndReason`, or NOBODY
    otherwise: int  # a `Measure`
    ties_go_to: int  # or NOBODY


class Seat(Record):
    """What a team keeps through an episode. The last four are its scripts'."""

    shuffle_key: Key
    script_key: Key
    steps_with_flag: Long
    steps_at_centre: Long
    direction: int
    landmark: int
    figure: int
    sortie: int


class Agent(Record):
    """What a task keeps of a unit through an episode."""

    order: int  # its last action that was not "keep"
    order_age: int  # in steps
    last_seen: Vector
    phase: int  # these two are a raider's
    quarry: int
    num_allies_seen: int  # the rest is worked out afresh before each use
    num_enemies_seen: int
    first_draw: int
    index_in_line: int


class Assignment(Record):
    """Room for giving each of some rows a column of its own."""

    cost: Matrix[Double]
    cheapest: Array[Double]  # these six have an entry for each row
    row_price: Array[Double]
    reached_at: Array[Double]
    column_of: Array[int]
    taken: Array[int]
    visited: Array[int]
    toll: Array[Double]  # and the others for each column
    column_price: Array[Double]
    path_cost: Array[Double]
    row_of: Array[int]
    came_from: Array[int]
    scan_order: Array[int]
    place_in_scan: Array[int]


class Game(Record):
    """One world's part in a task."""

    task: Task
    report: Report
    orders: Orders
    start: Start
    terrain: Terrain
    seats: Array[Seat]
    agents: Array[Agent]
    caught: Matrix[bool]  # [team, unit]: the prey that a team's script has seen caught
    values: Array[Double]  # that the curriculum has drawn for this episode
    world_key: Key
    spawn_key: Key
    episodes: Long  # that have begun
    paused: Linked[bool]
    restarts: bool
    living: Set  # the rest is worked out afresh before each use
    gaps: Array[float]  # these three have a column for each observer of a block
    ally_ranks: Matrix[Long]
    enemy_ranks: Matrix[Long]
    leaders: Array[int]
    assignment: Assignment


class View(Record):
    """One world of a team's `Observation`. The last two say what it shows, so that only changes need be written."""

    entities: Matrix[float]
    views: Matrix[Short]
    own: Matrix[float]
    state: Array[float]
    legal: Matrix[bool]
    alive: Array[bool]
    shown_order: Array[int]
    shown_targets: Array[Short]


class Facts(Record):
    """One world of a `Step`."""

    alive: Array[bool]
    died: Array[bool]
    hp: Array[float]
    hp_change: Array[float]
    position: Array[Vector]
    object_position: Array[Vector]
    deaths: Array[int]
    flags_held: Array[int]
    steps_at_centre: Array[Long]
    ranking: Array[Long]
    end_reason: Linked[int]
    wiped_out: Linked[int]
    broken_out: Linked[int]
    length: Linked[int]


class Sheet(Record):
    """One world of the caller's arrays."""

    actions: Array[int]  # by UID
    scripts: Array[int]  # by team
    views: Array[View]
    facts: Facts
