"""What every environment offers the learner: a batch of worlds, stepped together, with any number of teams.

Axes are always in the order `env agent feature`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from hmp_pl.envs.observation import ABSENT_SLOT, Observation
from hmp_pl.envs.ranges import Bounds, Ranges

Array = NDArray[Any]


@dataclass(frozen=True)
class ActionHead:
    """One choice that an agent makes each step. The tuples have an entry per action.

    A continuous head chooses one number. In place of logits it has two entries, for the mean and for the log of the
    spread. `Observation.legal` allows the second for the agents that have the head.
    """

    names: tuple[str, ...]
    target_rows: tuple[int, ...]  # the entity row that the action points at, or -1
    directions: tuple[tuple[float, float], ...]  # the way it moves the agent, or (0, 0)
    # Action `i` may stand for the entity in the agent's slot `i`, or for cell `i` of its grid, counted row by row.
    points_at: Literal["slots", "cells"] | None = None
    # For an argument: the actions of the first head with which it counts. None is all of them.
    used_with: tuple[int, ...] | None = None
    bounds: Bounds | None = None  # of a continuous head: its least and its greatest action, which may be infinite

    @classmethod
    def numbered(
        cls, size: int, *, points_at: Literal["slots", "cells"] | None = None, used_with: Sequence[int] | None = None
    ) -> Self:
        """A head whose actions are known only by their numbers."""
        used = None if used_with is None else tuple(used_with)
        return cls(tuple(map(str, range(size))), (-1,) * size, ((0.0, 0.0),) * size, points_at, used)

    @classmethod
    def continuous(cls, name: str, low: float, high: float, *, used_with: Sequence[int] | None = None) -> Self:
        names = f"{name} mean", f"{name} spread"
        return replace(cls.numbered(2, used_with=used_with), names=names, bounds=(low, high))

    @property
    def plain_bounds(self) -> list[float | None] | None:
        """For JSON, which has no infinity."""
        return None if self.bounds is None else [one if math.isfinite(one) else None for one in self.bounds]

    @property
    def size(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Geometry:
    """Where an entity table keeps physical quantities, for networks that reason about space.

    An environment that gives this also promises that agent `i` is row `i`, and that `own` starts with the agent's
    standing order, one-hot over the first head's actions.
    """

    position: int  # first of three columns
    velocity: int  # first of three columns
    yaw: int  # degrees
    health: int
    present: int  # 1 where the row holds a living entity
    length_scale: float
    speed_scale: float
    health_scale: float
    row_sides: tuple[int, ...]  # 0 ally, 1 enemy, 2 object
    row_kinds: tuple[int, ...]  # which type of unit or object
    slot_groups: tuple[int, ...]  # never decreasing; the order of the slots within a group means nothing
    kind_names: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class TeamSpec:
    agent_types: tuple[int, ...]  # numbered by first appearance
    type_names: tuple[str, ...]
    num_rows: int
    num_features: int
    num_slots: int
    num_own_features: int
    num_state_features: int
    heads: tuple[ActionHead, ...]
    geometry: Geometry | None = None
    grid_shape: tuple[int, int, int] | None = None  # channels, rows and columns of `Observation.grid`
    # If agents stand on cells: the first of the two features, of `own` and of an entity, that give row and column.
    # An environment that gives this also promises that a grid has its agent in the middle and values from 0 to 1.
    cell_feature: int | None = None
    agent_names: tuple[str, ...] = field(default=(), compare=False)  # where the environment names its agents
    # Where it has Gymnasium spaces: for each agent, how their parts map to its observation and its heads.
    observation_parts: tuple[list[dict[str, Any]], ...] = field(default=(), compare=False, repr=False)
    action_parts: tuple[list[dict[str, Any]], ...] = field(default=(), compare=False, repr=False)

    @property
    def num_agents(self) -> int:
        return len(self.agent_types)

    @property
    def num_types(self) -> int:
        return len(self.type_names)

    @property
    def head_sizes(self) -> tuple[int, ...]:
        return tuple(head.size for head in self.heads)

    @cached_property
    def ranges(self) -> Ranges | None:
        """None unless some head is continuous."""
        bounds = [head.bounds for head in self.heads]
        return Ranges(self.head_sizes, bounds) if any(bounds) else None

    @property
    def action_dtype(self) -> type[np.float64 | np.int64]:
        """Beside continuous heads, the discrete ones hold whole numbers."""
        return np.float64 if self.ranges else np.int64

    @property
    def has_arguments(self) -> bool:
        """If so, the first head is discrete."""
        return any(head.used_with is not None for head in self.heads)

    def used_heads(self) -> NDArray[np.bool_]:
        """[first head's action, head]: whether the head counts with that action."""
        actions = range(self.heads[0].size)
        return np.array([[head.used_with is None or a in head.used_with for head in self.heads] for a in actions])

    def blank(self, *batch: int, grid_type: type = np.float32) -> Observation[Array]:
        """Returns the observations of worlds in which nobody is alive, and every action is legal."""
        agents = (*batch, self.num_agents)
        return Observation(
            entities=np.zeros((*batch, self.num_rows, self.num_features), np.float32),
            views=np.full((*agents, self.num_slots), ABSENT_SLOT, np.int16),
            own=np.zeros((*agents, self.num_own_features), np.float32),
            state=np.zeros((*batch, self.num_state_features), np.float32),
            legal=np.ones((*agents, sum(self.head_sizes)), np.bool_),
            alive=np.zeros(agents, np.bool_),
            grid=np.zeros((*agents, *self.grid_shape), grid_type) if self.grid_shape else None,
        )

    def fits(self, other: "TeamSpec") -> bool:
        """Whether a policy for one can play the other, which holds if they differ only in names."""

        def without_names(spec: TeamSpec) -> TeamSpec:
            heads = tuple(replace(head, names=("",) * head.size) for head in spec.heads)
            return replace(spec, heads=heads, type_names=("",) * spec.num_types)

        return without_names(self) == without_names(other)


@dataclass(frozen=True)
class EnvSpec:
    teams: tuple[TeamSpec, ...]
    headline: str  # the name of the mean of `EpisodeResults.score`, which ranks policies
    return_outlives_agent: bool  # whether the dead go on sharing rewards until the episode ends
    # For each team, the scripts that the environment itself can play it with. The first is its standard opponent.
    scripts: tuple[tuple[str, ...], ...] = ()
    external_worlds: bool = False  # each world is a costly process elsewhere, so evaluation borrows the training ones
    saves_state: bool = True  # without it, a resume restarts the episodes
    untrainable: str | None = None  # why it can only be played
    # Worlds never end, and new agents take the places of the dead. What a step reports as an episode is then a stretch
    # of time, and restarts nothing.
    endless: bool = False

    def scripts_of(self, team: int) -> tuple[str, ...]:
        return self.scripts[team] if self.scripts else ()


@dataclass(frozen=True)
class TeamActions:
    """What one team does. In the worlds that `scripted` marks, that script plays and `actions` is ignored."""

    actions: Array | None = None  # [env, agent, head], of `action_dtype`; those of dead or waiting agents mean nothing
    scripted: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)  # script name -> [env]


@dataclass(frozen=True)
class TeamFeedback:
    reward: Array  # [env, agent]
    terminated: Array  # [env, agent]: nothing follows this step
    truncated: Array  # [env, agent]: cut short, so the return bootstraps from `final_observation`
    final_observation: Observation[Array] | None = None  # before any restart; given when an agent is truncated


@dataclass(frozen=True)
class EpisodeResults:
    """The episodes that a step ended."""

    worlds: Array  # [episode]
    score: Array  # [episode, team]
    returns: Array  # [episode, team]
    ranking: Array  # [episode, team]: 0 won, 1 lost, -1 for all in a draw
    length: Array  # [episode]
    end_reasons: tuple[str, ...]


def match_points(ranking: Array) -> Array:
    """1 for a win, a half for a draw and 0 for a loss."""
    return np.where(ranking < 0, 0.5, ranking == 0)


@dataclass(frozen=True)
class StepResult:
    teams: tuple[TeamFeedback, ...]
    ended: EpisodeResults
    cut: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # worlds restarted without a result


class Env(Protocol):
    spec: EnvSpec
    num_envs: int

    def reset(self, seed: int, first_world: int = 0) -> None:
        """Restart every world. Episodes depend only on `seed` and the world's number, counted from `first_world`."""

    def observe(self, team: int) -> Observation[Array]:
        """The team's present observation. Its arrays may be overwritten after the next step."""

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        """Advance every world by one step, restarting at once those that finish."""

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that changes, as nested dicts of arrays and plain values."""

    def load_state_dict(self, state: Mapping[str, Any]) -> None: ...

    def close(self) -> None:
        """Release threads and processes. Safe to call twice."""


def pause(env: Env, worlds: NDArray[np.bool_]) -> bool:
    """An environment with a method `pause` may leave those worlds as they are until its next `reset`.

    Returns whether any actions will now do for them, legal or not.
    """
    return hasattr(env, "pause") and env.pause(worlds)


def set_stage(env: Env, stage: float | None) -> None:
    """An environment with a method `set_stage` has a curriculum, whose stage runs from 0 to 1.

    It holds for the episodes that start from now on. None is the task itself, as evaluation plays it.
    """
    if hasattr(env, "set_stage"):
        env.set_stage(stage)
