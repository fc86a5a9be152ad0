"""Works out the teams' specs from an environment's agents and spaces."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.outside.actions import ActionWriter, Choice, Dimension, choices_of
from hmp_pl.envs.outside.contract import Agent, Breach, agent_list, brief, summary
from hmp_pl.envs.outside.evidence import find_teams
from hmp_pl.envs.outside.games import is_turn_based, restart
from hmp_pl.envs.outside.grouping import Groups, name_of, type_names
from hmp_pl.envs.outside.masks import MAX_ACTIONS
from hmp_pl.envs.outside.observations import ObservationReader
from hmp_pl.envs.outside.patience import Call, Progress
from hmp_pl.envs.outside.settings import HeadSettings, PettingZooSettings
from hmp_pl.envs.outside.state import state_size
from hmp_pl.envs.protocol import ActionHead, Array, EnvSpec, TeamSpec
from hmp_pl.errors import UserError, unknown_name

MAX_AGENTS = 4096
MAX_FEATURES = 100_000  # in an agent's vector
MAX_ROWS = np.iinfo(np.int16).max
_PLAIN = HeadSettings()


@dataclass(frozen=True)
class Seat:
    name: str
    team: int
    index: int  # within the team
    reader: ObservationReader
    writer: ActionWriter


def _space(env: Any, method: str, agent: Agent) -> Any:
    try:
        space = getattr(env, method)(agent)
    except Exception as error:
        raise Breach(f"{method}({agent!r}) must return a space, and failed with {summary(error)}") from None
    if not isinstance(space, spaces.Space):
        raise Breach(f"{method}({agent!r}) must return a Gymnasium space, and returned {brief(space)}")
    return space


def _require_known(what: str, given: Iterable[str], known: set[str]) -> None:
    for name in given:
        if name not in known:
            raise UserError(unknown_name(what, name, known))


def _require_within(count: int, most: int, what: str, way_out: str) -> None:
    if count > most:
        raise UserError(f"{count:,} {what} are more than the limit of {most:,}; {way_out}")


def _names_of(choice: Choice) -> list[str]:
    """Those that `env.heads` may call it by. A Box's own name stands for all its numbers."""
    return [choice.name, choice.box] if isinstance(choice, Dimension) else [choice.name]


def _given(choice: Choice, settings: Mapping[str, HeadSettings]) -> HeadSettings:
    return next((settings[name] for name in _names_of(choice) if name in settings), _PLAIN)


def _team_heads(choices: Sequence[Sequence[Choice]], settings: Mapping[str, HeadSettings]) -> dict[str, Choice]:
    """The largest for each key, and the main head first.

    Of the discrete heads that are no arguments, that is the first in the settings, or else the first in the space.
    """
    heads: dict[str, Choice] = {}
    for choice in (choice for own in choices for choice in own):
        if choice.key not in heads or choice.size > heads[choice.key].size:
            heads[choice.key] = choice
    count = sum(head.size for head in heads.values())
    _require_within(count, MAX_ACTIONS, "actions", "split them into heads with MultiDiscrete")
    arguments = {key for key, head in heads.items() if _given(head, settings).used_with is not None}
    free = [key for key, head in heads.items() if key not in arguments and not isinstance(head, Dimension)]
    named = [name for name, head in settings.items() if name in free and head == _PLAIN]
    if arguments and not free:
        raise UserError("used_with in env.heads needs a discrete head without it; leave it out for the main head")
    return {key: heads[key] for key in (*(named or free)[:1], *heads)}


def _head(head: Choice, main: Choice, given: HeadSettings, readers: Sequence[ObservationReader]) -> ActionHead:
    name, size = head.box if isinstance(head, Dimension) else head.name, head.size
    if given.points_at and isinstance(head, Dimension):
        raise UserError(f"env.heads.{name}.points_at needs a discrete head, and this one is continuous")
    if given.points_at:
        shapes = {reader.grid_shape[1:] if given.points_at == "cells" else reader.list_shape[:1] for reader in readers}
        if (found := sorted(map(math.prod, shapes))) != [size]:
            raise UserError(
                f"env.heads.{name}.points_at={given.points_at} needs one action for each, but the head has {size} "
                f"and its agents observe {' or '.join(map(str, found))}; see env.parts"
            )
    used_with = given.used_with and [action - main.start for action in given.used_with]
    if used_with and not 0 <= min(used_with) <= max(used_with) < main.size:
        raise UserError(
            f"env.heads.{name}.used_with={list(given.used_with or ())} should hold actions of the main head "
            f"'{main.name}', which are {main.start} to {main.start + main.size - 1}"
        )
    if isinstance(head, Dimension):
        return ActionHead.continuous(head.name, *head.bounds, used_with=used_with)
    numbered = ActionHead.numbered(size, points_at=given.points_at, used_with=used_with)
    return replace(numbered, names=tuple(str(head.start + action) for action in range(size)))


class Layout:
    """Within a team, every size is that of its largest agent, and the others are padded."""

    def __init__(self, env: Any, settings: PettingZooSettings, progress: Progress, groups: Groups | None) -> None:
        """`groups` are those of an earlier layout, if there is one."""
        # Before the reset where possible, since that may shuffle the list, and a run depends on its order.
        agents = agent_list(env, "possible_agents") if getattr(env, "possible_agents", None) is not None else []
        progress.begin(Call.RESET)
        restart(env, 0)  # the API promises neither agents nor spaces before this
        progress.begin(Call.START)
        listing = "possible_agents" if hasattr(env, "possible_agents") else "agents"
        if not (agents := agents or agent_list(env, listing)):
            raise Breach(f"`{listing}` is empty after reset()")
        _require_within(len(agents), MAX_AGENTS, "agents", "make fewer with env.kwargs")
        self._settings, self.turn_based = settings, is_turn_based(env)
        names = [name_of(agent) if settings.group_by == "evidence" else str(agent) for agent in agents]
        self._names = dict(zip(agents, names, strict=True))
        self._action_spaces = {agent: _space(env, "action_space", agent) for agent in agents}
        try:
            self._readers = {
                agent: ObservationReader(_space(env, "observation_space", agent), name, settings)
                for agent, name in self._names.items()
            }
            self._choices = {agent: choices_of(self._action_spaces[agent], name) for agent, name in self._names.items()}
        except UserError as error:
            raise UserError(f"{settings.id}: {' '.join(str(error).split())}") from None
        parts = {name for reader in self._readers.values() for name in reader.part_names}
        _require_known("part in env.parts", settings.parts, parts)
        heads = {name for own in self._choices.values() for one in own for name in _names_of(one)}
        _require_known("head in env.heads", settings.heads, heads)
        self._types = dict(zip(agents, type_names(names, settings.types), strict=True))
        self.num_state_features = state_size(env) if settings.use_state else 0
        self.seats: dict[Agent, Seat] = {}
        self._grid_types: list[type] = []
        alone = {agent: self._writer(agent, _team_heads([self._choices[agent]], {})) for agent in agents}
        self.groups = groups or find_teams(env, alone, names, settings, progress)
        teams = tuple(self._add_team([agents[index] for index in group]) for group in self.groups)
        self.spec = EnvSpec(teams, self._headline(teams), return_outlives_agent=False, saves_state=False)

    def _writer(self, agent: Agent, heads: Mapping[str, Choice]) -> ActionWriter:
        space, refuses_empty = self._action_spaces[agent], self._settings.empty_mask == "refuse"
        sizes = {key: head.size for key, head in heads.items()}
        return ActionWriter(self._names[agent], space, self._choices[agent], sizes, refuses_empty=refuses_empty)

    def _add_team(self, agents: Sequence[Agent]) -> TeamSpec:
        readers, choices = [self._readers[agent] for agent in agents], [self._choices[agent] for agent in agents]
        given = self._settings.heads
        heads = _team_heads(choices, given)
        for index, agent in enumerate(agents):
            writer = self._writer(agent, heads)
            self.seats[agent] = Seat(self._names[agent], len(self._grid_types), index, readers[index], writer)
        self._grid_types.append(np.uint8 if all(reader.grid_fits_bytes for reader in readers) else np.float32)
        main = next(iter(heads.values()))
        num_slots, num_features = np.max([reader.list_shape for reader in readers], axis=0).tolist()
        channels, rows, columns = np.max([reader.grid_shape for reader in readers], axis=0).tolist()
        num_own = max(reader.num_features for reader in readers)
        _require_within(
            num_own,
            MAX_FEATURES,
            "features in a vector",
            "leave a part out with env.parts.NAME=ignored, or read an array of several axes as a grid",
        )
        _require_within(num_slots * len(agents), MAX_ROWS, "entities in a team's lists", "lower env.max_entities")
        types = list(dict.fromkeys(self._types[agent] for agent in agents))
        return TeamSpec(
            agent_types=tuple(types.index(self._types[agent]) for agent in agents),
            type_names=tuple(types),
            num_rows=num_slots * len(agents),
            num_features=num_features,
            num_slots=num_slots,
            num_own_features=num_own + self.turn_based,  # the last says whether it is the agent's turn
            num_state_features=self.num_state_features,
            heads=tuple(_head(head, main, _given(head, given), readers) for head in heads.values()),
            grid_shape=(channels, rows, columns) if channels else None,
            agent_names=tuple(self._names[agent] for agent in agents),
            observation_parts=tuple(reader.description for reader in readers),
            action_parts=tuple(self.seats[agent].writer.description() for agent in agents),
        )

    def _headline(self, teams: Sequence[TeamSpec]) -> str:
        asked = self._settings.headline
        if asked == "win_rate" and len(teams) == 1:
            raise UserError("env.headline=win_rate needs a second team; use return, or split the agents with env.teams")
        is_even_contest = len(teams) > 1 and all(team.fits(teams[0]) for team in teams)
        return asked if asked != "auto" else "win_rate" if is_even_contest else "return"

    def blank(self, num_envs: int) -> list[Observation[Array]]:
        """For each team, worlds in which nobody is alive."""
        views = []
        for spec, grid_type in zip(self.spec.teams, self._grid_types, strict=True):
            view = spec.blank(num_envs, grid_type=grid_type)
            view.legal[:] = np.concatenate([np.arange(size) == 0 for size in spec.head_sizes])
            views.append(replace(view, waiting=np.zeros_like(view.alive)) if self.turn_based else view)
        return views

    @property
    def bytes_per_env_step(self) -> int:
        blocks = (block for view in self.blank(0) for block in view.blocks.values())
        return sum(math.prod(block.shape[1:]) * block.itemsize for block in blocks)
