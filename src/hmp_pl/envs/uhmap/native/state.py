"""The simulator's records. A field that outlasts a tick is saved under its name here."""

from enum import IntEnum
from typing import Annotated

from hmp_pl.compiler.language import (
    Array,
    Bits,
    Byte,
    Double,
    Key,
    Linked,
    Long,
    Matrix,
    Record,
    Row,
    Set,
    Table,
    Vector,
    f32,
)
from hmp_pl.envs.uhmap.channel import Orders, Report, Start
from hmp_pl.envs.uhmap.terrain.state import NUM_JAMS, Terrain
from hmp_pl.envs.uhmap.timing import TICK_SECONDS

TICK = f32(TICK_SECONDS)
UNSET = -1
TOUR_POINTS = 5


class Stance(IntEnum):
    """With `Spacing`, in the order of IDLE_WORDS."""

    DYNAMIC_GUARD = 0
    STATIC_ALERT = 1
    AGGRESSIVE_PURSUE = 2


class Spacing(IntEnum):
    AS_FAR_AS_POSSIBLE = 3
    IN_RANGE = 4
    IN_HALF_RANGE = 5


class Behaviour(IntEnum):
    """The first five engage an enemy, and index `kept_spacing`."""

    GUARDING = 0
    PURSUING = 1
    PATROL_GUARDING = 2
    PATROL_PURSUING = 3
    ATTACKING = 4
    STANDING = 5
    RETURNING = 6
    TRAVELLING = 7


class Approach(IntEnum):
    """How a unit engages an enemy among obstacles."""

    OPEN = 0  # it keeps its spacing
    FLANKING = 1  # it makes for the enemy itself
    HOLDING = 2  # it has come round, and stands


class Tally(IntEnum):
    """What is added up for each unit over a step, if a reward may read it."""

    DAMAGE_DEALT = 0
    DAMAGE_TAKEN = 1
    HEALING_GIVEN = 2
    HEALING_TAKEN = 3
    KILLS = 4


class Traits(Row):
    """What the roster fixes, unless a curriculum varies it."""

    family: int
    role: int
    flies: bool
    carrier: int  # the UID on which it starts, or NOBODY
    berth_aside: float  # its place on the carrier's ring, which has a radius of one here
    berth_above: float
    initial_verb: int
    initial_argument: int
    initial_point: Vector
    own_hp: float  # if not 0, in place of the spawn's
    mass: float
    catch_range: float
    heal_per_tick: float
    dodge_bonus: float
    dodge: float
    scale: float
    blast_radius: float
    missile_mass: float
    missile_radius: float
    missile_ticks: int
    cooldown_ticks: int
    weapon: int
    damage: float
    team: int
    team_blocks: Bits  # those that hold a member of its team
    reports_hp: bool
    raised: bool  # its centre is well above those of the cars
    solid: bool  # it blocks those that drive
    radius: float
    stem: float  # half the straight part of a capsule
    speed: float
    acceleration: float
    swing: float  # the share of the velocity that friction turns towards the goal in a tick
    sight_cosine: float  # of a cone's half-angle; 0 for sight all round
    perception_range: float
    guard_range: float
    fire_range: float
    reach: float  # a lock or a beam holds up to this distance


class Body(Row):
    """What every unit has."""

    alive: bool
    hp: float
    max_hp: float
    inherited_dodge: float  # left by support drones that died in range
    position: Vector
    velocity: Vector
    facing_x: float
    facing_y: float
    falling: bool
    guard_point: Vector
    destination: Vector
    state: int  # the `Verb` of the order that it is carrying out
    stance: int
    spacing: int
    target: int
    stalled: bool  # ordered to move to a point that was already close
    nearest: int
    guard_threat: bool
    fire_threat: bool
    behaviour: int
    fight_stance: int  # the stance that the present Idle fight began with
    fight_target: int
    kept_spacing: Annotated[Array[int], 5]  # for each engaging behaviour, the spacing at its first use
    adjusting: bool
    ticks_in_band: int
    guard_timer: int
    lock: int
    cooldown: int


class Special(Row):
    """What only the families other than combat use."""

    docked: bool
    caught: bool
    culprit: int  # who caught or rammed it
    has_goal: bool
    airspeed: float
    pitch: float
    roll: float
    yaw: float
    wanted_airspeed: float
    wanted_height: float
    wanted_yaw: float


class Unit(Special, Body, Traits):
    """The fields that are added here are worked out afresh before each use."""

    goal_x: float  # where it drives on this tick
    goal_y: float
    next_vx: float
    next_vy: float
    sweep: float  # how far from its surveyed place its body may reach before the next survey
    near_blocks: Bits  # those in which it has a neighbour
    heading: float  # degrees


class Route(Row):
    """What a unit keeps in mind among obstacles."""

    goal: Vector  # for which the route was planned
    drift: float  # how far that may move before it is planned again
    ticks_left: int
    detours: bool
    via: Vector  # the first stop of a detour
    clearance: float  # it touches no obstacle before it has driven this far
    was_put_down: bool
    planned_at: Vector
    jams: Annotated[Array[int], NUM_JAMS]  # standing bodies that have held it up, and that it goes round; or NOBODY
    approach: int
    ticks_to_check: int  # until it looks at that again


class Stop(Record):
    """A place in the search for a route."""

    place: Vector
    outwards: Vector  # from the obstacle whose corner it is
    margin: float  # the radius of the bend there
    to_goal: float
    leg: Long  # the cost and the origin of the best leg to it that is not known to be blocked, as a `rank`
    cost: float
    is_reached: bool
    reached_after: int  # the stop that was reached before it, or NOBODY
    first: int  # the stop that follows the start on the way here


class RuleMemory(Record):
    """Stands for the record of a plugin's rule."""

    unused: bool


class AddedRule(Record):
    """A new episode sets the memory's own bytes as they first were, and clears what it keeps for each unit."""

    memory: RuleMemory
    bytes: Array[Byte]
    own_places: Array[int]
    first_bytes: Array[Byte]
    per_unit: Array[Long]


class Flight(Row):
    """A missile in flight, or a laser beam. `advance_shots` must copy each of these fields when it closes a gap."""

    shooter: int
    target: int
    age: int
    position: Vector
    velocity: Vector


class Shot(Flight):
    """With a missile's plan for this tick."""

    to_target: Vector  # zeros to fly straight
    mass: float
    next_velocity: Vector
    bursts: bool


class Item(Record):
    """A key object, on levels where they act."""

    kind: int
    home: Vector
    position: Vector
    holder_team: int
    holder: int
    ticks_visited: int
    tour: Annotated[Array[float], TOUR_POINTS]  # angles


class Rules(Record):
    """What all the worlds share."""

    num_units: int
    num_teams: int  # the neutral units have the next two numbers
    keeps_tallies: bool
    is_mixed: bool  # there are more families than combat
    teammates: Matrix[Bits]  # these two have a set for each team
    enemies: Matrix[Bits]
    supporters: Set
    patients: Matrix[Bits]  # for each unit, those that it may heal
    markers: Array[int]  # the key objects that spin
    step_ticks: int
    max_steps: int
    ground: float
    wall_distance: float
    edges: Annotated[Array[float], 4]  # of the floor: least x and y, then greatest
    ring: Annotated[Array[float], 2]  # radius and top; zeros where there is none
    corridor: Annotated[Array[float], 3]  # |y|, least x and greatest x; the same
    largest_radius: float
    open_ground: float  # a unit whose |x| and |y| are below this meets none of those four within a tick
    # The rest are assumptions.
    gravity: float
    speed_kept_on_restart: float
    ring_thickness: float
    cube_height: float
    ball_bounce: float
    turret_reach: Double
    ships_drive: bool
    both_ships_sink: bool
    flag_outlives_holder: bool
    bodies_slide: bool
    blast_reaches_bodies: bool
    support_helps_itself: bool
    beam_hits: int


class World(Record):
    rules: Rules
    report: Report
    orders: Orders
    start: Start
    terrain: Terrain
    routes: Table[Route]  # these two are empty without obstacles
    stops: Array[Stop]
    last_reached: int  # of the stops
    any_put_down: bool  # some route may say so
    tallies: Matrix[float]  # [`Tally`, unit]
    added: Array[AddedRule]
    seconds: float  # of the episode, for those rules
    has_moved: bool  # one of them has put a unit elsewhere on this tick
    units: Table[Unit]
    shots: Table[Shot]  # oldest first
    items: Array[Item]
    seen: Matrix[Bits]  # for each unit, the enemies that it saw at its last look
    neighbours: Matrix[Bits]  # [block, unit]: the bodies there that it could touch before the next survey
    living: Set
    crowded: Set  # those that have a neighbour
    # Deciding fills these three and the flag, and the later stages of the tick empty them.
    firing: Set
    driving: Set
    resting: Set  # those that do not drive, but fall or may touch a wall
    near_bounds: bool  # somebody may touch a wall
    paused: Linked[bool]  # a step leaves it as it is, with no events
    restarts: bool  # the host asks for a new episode
    num_deaths: int  # of which only a change matters
    num_shots: int
    max_shots: int
    dice: Key
    tick: int
    total_steps: int  # since power-on
