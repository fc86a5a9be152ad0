"""The `env` section of the config for a UHMAP task."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from hmp_pl.envs.uhmap.endings import END_WORDS, EndReason, wipe_out_word
from hmp_pl.envs.uhmap.levels import BATTLE_LEVEL, LEVELS, Level, Prop, level_in_version
from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings
from hmp_pl.envs.uhmap.task.layouts import Sides, SpawnSettings, without_nulls
from hmp_pl.envs.uhmap.task.start_checks import check_neutrals, starters
from hmp_pl.envs.uhmap.task.tables import ATTACKS, TABLES, Table, entries_of
from hmp_pl.envs.uhmap.terrain.checks import check_obstacles
from hmp_pl.envs.uhmap.terrain.settings import MAX_OBSTACLES, ObstacleSettings, count_obstacles
from hmp_pl.envs.uhmap.timing import MAX_STEP_SECONDS, TICK_SECONDS
from hmp_pl.envs.uhmap.units.classes import ENDINGS, Role
from hmp_pl.envs.uhmap.units.commands import NOBODY, Verb, parse_command
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.units.settings import MAX_COORDINATE, OPTION_READERS, NeutralSettings, Range, UnitSettings
from hmp_pl.envs.uhmap.unreal.settings import UnrealSettings
from hmp_pl.errors import unknown_name
from hmp_pl.schema.settings import Count, CountOrZero, Number, Positive, Settings, among

MAX_TEAMS = 8
MAX_TEAM_SIZE = 512
MAX_UNITS = 1024  # observations hold a UID in ten bits
MAX_TABLE_ENTRIES = 256
USUAL_SLOTS = 4  # for neutral units and for obstacles
MAX_ENVS = 65_536
MAX_STEPS = 10**6
MAX_UNIT_STEPS_PER_UPDATE = 20_000_000  # about 5 GB of buffers at 10 v 10
MAX_UNIT_PAIRS = 200_000_000  # over all worlds; there is an action for each, and on Unreal a distance

StepSeconds = Annotated[Number, Field(ge=TICK_SECONDS, le=MAX_STEP_SECONDS)]
LevelName = Annotated[str, among("level", LEVELS)]
Reward = Annotated[Number, Field(ge=-1e6, le=1e6)]
T = TypeVar("T")
ByName = Annotated[dict[str, T], BeforeValidator(lambda entries: {} if entries is None else without_nulls(entries))]


def for_team(entries: Sequence[T], team: int) -> T:
    """From a list that has an entry for each team, or one for all."""
    return entries[team % len(entries)]


class ObservationSettings(Settings):
    range: Range
    allies: Annotated[Count, Field(le=MAX_TEAM_SIZE)]  # slots, the observer's own included
    enemies: Annotated[Count, Field(le=MAX_TEAM_SIZE)]
    objects: CountOrZero
    # Without a number, these two have a few slots if the task has any such thing.
    neutrals: Annotated[CountOrZero, Field(le=MAX_TEAM_SIZE)] | None = None
    obstacles: Annotated[CountOrZero, Field(le=MAX_OBSTACLES)] | None = None
    shuffle: bool
    absolute_ids: bool = False
    # What a network may take for a typical distance, speed and number of hit points.
    length_scale: Positive = 1000.0
    speed_scale: Positive = 600.0
    health_scale: Positive = 100.0


class RewardSettings(Settings):
    kill: Reward = 0.0  # for each death in another team
    death: Reward = 0.0
    win: Reward = 0.0
    loss: Reward = 0.0
    draw: Reward = 0.0
    time_out: Reward = 0.0  # for every team when time runs out, on top of those three
    flag: Reward = 0.0  # for each step on which the team holds the flag
    object_distance: Reward = 0.0  # on each step, for each cm between a unit and its nearest key object
    centre: Reward = 0.0  # at the end, for each step that each unit spent near the centre; a survivor takes all
    # These two are team 0's, in place of `win` or `loss`.
    breakout: Reward | None = None  # at a time-out, for each of its units that has broken out
    clearance: Reward | None = None  # for wiping out team 1
    outcome_replaces_step: bool = False  # otherwise `win` and `loss` add to the last step's rewards
    draw_replaces_step: bool = True  # an upstream quirk that shapes results
    terms: ByName[Reward] = Field({})  # the weights of those that plugins register

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """The terms that are not named keep their weights."""
        terms = changes.get("terms", {})
        merged = self.terms | dict(terms) if isinstance(terms, Mapping) else terms
        return self.parse(self.model_dump() | dict(changes) | {"terms": merged})


class RuleSettings(Settings):
    """One entry of `env.rules`. Its other keys are the rule's own, and are checked when it is loaded."""

    model_config = ConfigDict(extra="allow")

    enabled: bool = True


class ResultSettings(Settings):
    """The winner is the one that `winners` names, or else the engine, or else `otherwise`."""

    winners: Annotated[dict[str, CountOrZero], BeforeValidator(without_nulls)] = Field({})  # by end reason
    otherwise: Literal["survivors", "flag", "centre", "breakout", "draw"] = "survivors"
    ties_go_to: CountOrZero | None = None


class TaskSettings(Settings):
    kind: Literal["uhmap"] = "uhmap"
    name: str
    backend: Literal["native", "unreal"]
    num_envs: Annotated[Count, Field(le=MAX_ENVS)]
    max_steps: Annotated[Count, Field(le=MAX_STEPS)]
    step_seconds: StepSeconds = 0.5
    level: LevelName = BATTLE_LEVEL
    units: dict[str, UnitSettings]
    teams: tuple[tuple[str, ...], ...]
    # These three have an entry for each team, or one for all. A table is a name or a list of orders.
    actions: tuple[str | tuple[str, ...], ...] = ("combat",)
    random_actions: tuple[str | tuple[str, ...], ...] = ("full",)  # what the script `random` draws from
    scripts: tuple[tuple[str, ...], ...] = (("lined_attack", "seq_fire", "idle", "march", "random"),)
    neutrals: ByName[NeutralSettings] = Field({})
    obstacles: ByName[ObstacleSettings] = Field({})
    rules: dict[str, RuleSettings] = Field({})
    spawn: SpawnSettings = SpawnSettings()
    observation: ObservationSettings
    reward: RewardSettings
    result: ResultSettings = ResultSettings()
    curriculum: CurriculumSettings | None = None
    untrainable: str | None = None  # why training is refused
    mask_dead_targets: bool
    assumptions: Assumptions = Assumptions()
    unreal: UnrealSettings = UnrealSettings()

    @field_validator("curriculum")
    @classmethod
    def _none_if_it_changes_nothing(cls, given: CurriculumSettings | None) -> CurriculumSettings | None:
        return None if given == CurriculumSettings() else given

    @field_validator("rules", mode="before")
    @classmethod
    def _no_rule_is_null(cls, rules: object) -> object:
        """YAML reads a bare name as null, which elsewhere takes an entry out."""
        for name in (name for name, rule in rules.items() if rule is None) if isinstance(rules, Mapping) else ():
            raise ValueError(f"{name} is null; write {{}} to play with it, or set its enabled to false")
        return {} if rules is None else rules

    @field_validator("actions", "random_actions", mode="before")
    @classmethod
    def _one_name_is_for_all(cls, tables: object) -> object:
        return [tables] if isinstance(tables, str) else tables

    @field_validator("teams", "scripts", mode="before")
    @classmethod
    def _lists_of_names(cls, lists: object) -> object:
        if not isinstance(lists, list | tuple) or not all(isinstance(names, list | tuple) for names in lists):
            raise ValueError("should hold a list of names for each team, as in [[a, b], [c]]")
        return lists

    @model_validator(mode="after")
    def _playable(self) -> Self:
        if not (1 if self.untrainable else 2) <= len(self.teams) <= MAX_TEAMS:
            raise ValueError(f"teams has {len(self.teams)} rosters; a battle needs two to {MAX_TEAMS}")
        for key in ("actions", "random_actions", "scripts"):
            if len(entries := getattr(self, key)) not in (1, len(self.teams)) or not all(entries):
                raise ValueError(f"{key} should have one entry, or one for each of the {len(self.teams)} teams")
        for team in range(len(self.teams)):
            self._check_roster(team)
            for key in ("actions", "random_actions"):
                self._check_table(key, for_team(getattr(self, key), team), team)
        if self.num_units > MAX_UNITS:
            holders = "teams and neutrals have" if self.neutrals else "teams has"
            raise ValueError(f"{holders} {self.num_units} units in all; the limit is {MAX_UNITS}")
        self._check_backend()
        check_neutrals(self.neutrals, self.teams, self.units, self.spawn)
        for name in self.spawn.places.keys() - self.units:
            raise ValueError(f"spawn.places has an {unknown_name('unit', name, self.units)}")
        self._check_units()
        self.spawn.check(self.sides, self.units, self.arena)
        on_unreal = self.backend == "unreal"
        if self.arena.edges and (on_unreal or self.assumptions.edges_stop_units):
            self.spawn.check_floor(self.sides, self.units, self.arena.edges, lines=on_unreal)
        if self.obstacles:
            units = starters(self.sides, self.units, self.spawn, self.arena.floor_height(self.assumptions))
            check_obstacles(self.obstacles, units, self.arena, self.spawn.max_turn)
        self._check_result()
        self._check_reward(self.reward)
        if self.curriculum:
            self.curriculum.check(self.teams, self.units, list(self.spawn.places))
            try:
                self._check_reward(self.training_reward)
            except ValueError as error:
                raise ValueError(f"curriculum.reward: {error}") from None
        if self.num_envs > self.max_envs:
            raise ValueError(f"num_envs={self.num_envs} is too many for this roster; the limit is {self.max_envs}")
        return self

    @property
    def training_reward(self) -> RewardSettings:
        return self.reward.changed(self.curriculum.reward) if self.curriculum else self.reward

    def scripts_of(self, team: int) -> tuple[str, ...]:
        """Whoever can play `lined_attack` can also `kite`, which so meets every battle, whatever a run has stored."""
        listed = for_team(self.scripts, team)
        return (*listed, "kite") if "lined_attack" in listed and "kite" not in listed else listed

    def roster(self) -> Roster:
        *teams, hostile, peaceful = (
            [self.units[name] for name in side] for side in (*self.teams, *self._neutral_names())
        )
        return Roster(teams, hostile, peaceful)

    def _neutral_names(self) -> list[list[str]]:
        """The hostile ones, and the others."""
        kinds = self.neutrals.items()
        return [
            [name for name, one in kinds if one.hostile == hostile for _ in range(one.count)]
            for hostile in (True, False)
        ]

    @property
    def sides(self) -> Sides:
        return Sides(self.teams, [name for names in self._neutral_names() for name in names])

    @property
    def unit_names(self) -> list[str]:
        """Each unit's type, by UID."""
        return [name for name, _ in self.sides.members()]

    @property
    def num_units(self) -> int:
        return sum(map(len, self.teams)) + sum(one.count for one in self.neutrals.values())

    @property
    def neutral_slots(self) -> int:
        return USUAL_SLOTS * bool(self.neutrals) if self.observation.neutrals is None else self.observation.neutrals

    @property
    def obstacle_slots(self) -> int:
        return USUAL_SLOTS * bool(self.obstacles) if self.observation.obstacles is None else self.observation.obstacles

    @property
    def added_rules(self) -> dict[str, dict[str, Any]]:
        """The own settings of each that is enabled."""
        return {name: rule.model_extra or {} for name, rule in self.rules.items() if rule.enabled}

    def paying(self, changes: Mapping[str, Any]) -> RewardSettings:
        """The rewards of a learner for which they differ so from those of training."""
        self._check_reward(reward := self.training_reward.changed(changes))
        return reward

    @property
    def arena(self) -> Level:
        return level_in_version(self.level, self.assumptions)

    @property
    def endings(self) -> set[EndReason]:
        """Those that this roster and level can come to, besides a wipe-out."""
        roles = {self.units[name].unit_class.role for roster in self.teams for name in roster}
        hacked = {EndReason.LANDMARK_HACKED} if self.arena.count(Prop.LANDMARK) else set()
        return {EndReason.TIME_UP, *hacked, *(ENDINGS[role] for role in roles & ENDINGS.keys())}

    @property
    def max_envs(self) -> int:
        return min(MAX_ENVS, MAX_UNIT_PAIRS // self.num_units**2)

    @property
    def max_env_steps_per_update(self) -> int:
        return MAX_UNIT_STEPS_PER_UPDATE // (self.num_units + count_obstacles(self.obstacles))

    def _check_roster(self, team: int) -> None:
        roster = self.teams[team]
        if not 1 <= len(roster) <= MAX_TEAM_SIZE:
            raise ValueError(f"team {team} has {len(roster)} units; a team needs 1 to {MAX_TEAM_SIZE}")
        for name in roster:
            if name not in self.units:
                raise ValueError(f"team {team} has an {unknown_name('unit', name, self.units)}")
        carriers = [index for index, name in enumerate(roster) if self.units[name].unit_class.role == Role.CARRIER]
        for index, name in enumerate(roster):
            if (carrier := self.units[name].carrier_for(index)) not in (None, *carriers):
                raise ValueError(f"units.{name}.carrier names member {carrier} of team {team}, which is not a Carrier")

    def _check_backend(self) -> None:
        ours = {
            "obstacles": count_obstacles(self.obstacles),
            "neutrals": self.sides.neutrals,
            "rules": self.added_rules,
        }
        if self.backend == "unreal" and (used := [f"env.{key}" for key, given in ours.items() if given]):
            raise ValueError(f"an Unreal server cannot play {' or '.join(used)}; only env.backend=native can")

    def _check_units(self) -> None:
        """Not in `UnitSettings`, because our server takes these from a client, as Unreal does."""
        roster = self.roster()
        for name in dict.fromkeys(self.unit_names):
            unit = self.units[name]
            for key, readers in OPTION_READERS.items():
                if getattr(unit, key) is not None and unit.class_name not in readers:
                    raise ValueError(f"units.{name}.{key} is only for {', '.join(readers)}, not {unit.class_name}")
            order, setting = parse_command(unit.initial_order, roster.uids), f"units.{name}.initial_order"
            if order.verb == Verb.ATTACK and order.argument == NOBODY:
                raise ValueError(f"{setting} names no unit; write T<team>-<index>, such as {roster.names[-1]}")
            # It travels in a list of options that is split at spaces, and a cut-off point can kill a server.
            if self.backend == "unreal" and order.verb != Verb.KEEP and len(unit.initial_order.split()) > 1:
                raise ValueError(f"{setting} holds a point, which cannot be sent to Unreal at spawn; remove it")

    def _check_table(self, key: str, table: Table, team: int) -> None:
        if isinstance(table, str) and table not in TABLES:
            raise ValueError(f"{key} has an {unknown_name('table', table, TABLES)}")
        orders = [entry for entry in entries_of(table) if entry != ATTACKS]
        if not 1 <= len(orders) <= MAX_TABLE_ENTRIES:
            raise ValueError(f"{key}: a table needs 1 to {MAX_TABLE_ENTRIES} orders besides '{ATTACKS}'")
        commands = [parse_command(order) for order in orders]
        if max(abs(value) for command in commands for value in command.point) > MAX_COORDINATE:
            raise ValueError(f"{key}: the numbers in an order should lie within ±{MAX_COORDINATE:g}")
        verbs = {command.verb for command in commands}
        if Verb.ATTACK in verbs:
            raise ValueError(f"{key}: write '{ATTACKS}', which stands for an attack on each enemy")
        verbs |= {Verb.ATTACK} if ATTACKS in entries_of(table) else set()
        for unit in map(self.units.__getitem__, dict.fromkeys(self.teams[team])):
            if unit.unit_class.verbs and verbs.isdisjoint(unit.unit_class.verbs):
                raise ValueError(f"team {team}'s {unit.class_name} takes no order of its table; change env.{key}")

    def _check_result(self) -> None:
        result, teams = self.result, range(len(self.teams))
        reasons = [*END_WORDS.values(), *map(wipe_out_word, teams)]
        for reason in result.winners.keys() - reasons:
            raise ValueError(f"result.winners has an {unknown_name('end reason', reason, reasons)}")
        for team in {*result.winners.values(), result.ties_go_to} - {None, *teams}:
            raise ValueError(f"result names team {team}, and the teams are 0 to {len(teams) - 1}")
        if result.otherwise == "draw" and result.ties_go_to is not None:
            raise ValueError("result.ties_go_to has no effect when result.otherwise is draw; set it to null")
        if result.otherwise == "flag" and not self.arena.count(Prop.FLAG):
            raise ValueError(f"the result counts a flag, and {self.level} has none; change env.level")

    def _check_reward(self, reward: RewardSettings) -> None:
        if reward.flag and not self.arena.count(Prop.FLAG):
            raise ValueError(f"the reward counts a flag, and {self.level} has none; change env.level")
        if reward.object_distance and not self.arena.objects:
            raise ValueError(f"reward.object_distance needs key objects, and {self.level} has none; change env.level")
