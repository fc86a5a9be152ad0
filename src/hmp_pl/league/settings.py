"""The `league` section of the config, and the `opponent` section for a pool."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from hmp_pl.errors import UserError
from hmp_pl.schema.settings import Count, CountOrZero, NonNegative, Settings, Share, Tunable, flatten

MAIN = "main"  # the run's own learner
MAX_MEMBERS = 256

_Algo = TypeVar("_Algo", bound=Settings)
LearnerName = Annotated[str, Field(pattern=r"^\w{1,40}$")]


class LeagueSettings(Settings):
    capacity: Annotated[CountOrZero, Field(le=MAX_MEMBERS)]
    frontier_types: Count | None
    frontier_prob: Tunable[Share]
    newest: Count
    exclude_zero: bool
    keep_best: bool

    def types_on_frontier(self, num_types: int) -> int:
        return self.frontier_types or max(1, num_types - 1)


class RivalSettings(Settings):
    """A further learner of the pool's league, as in AlphaStar (Vinyals et al., 2019)."""

    role: Literal["main", "main_exploiter", "league_exploiter"]
    matchmaking: str = "prioritised"
    every_updates: Count = 1  # it gets one world for every so many of the main learner's
    algo: dict[str, Any] = Field({})  # what differs from the main learner
    reward: dict[str, Any] = Field({})  # likewise; other rewards give it another style of play
    # The rest is for exploiters.
    start: Literal["main", "scratch"] = "main"  # after a reset: the main learner's weights then, or new ones
    join_win_rate: Share = 0.7
    max_env_steps: Count = 409_600  # it joins the pool after so many of its own, whatever it wins
    reset_prob: Share = 1.0  # once it has joined

    def applied_to(self, algo: _Algo) -> _Algo:
        if fixed := sorted(flatten(self.algo).keys() - set(algo.tunable_keys())):
            raise UserError(f"a further learner may differ only in keys that can be tuned, and algo.{fixed[0]} cannot")
        return algo.with_values(flatten(self.algo))


class PoolSettings(Settings):
    kind: Literal["pool"]
    name: str
    players: Annotated[tuple[str, ...], Field(max_length=64)]
    capacity: Annotated[CountOrZero, Field(le=256)]
    snapshot_every_env_steps: Count
    matchmaking: str
    priority_power: Annotated[NonNegative, Field(le=16)]
    latest_opponent_prob: Share
    self_prob: Share = 0.0
    at_once: Annotated[Count, Field(le=256)]
    redraw_every_updates: Count
    greedy: bool
    greedy_prob: Annotated[Share, Field(lt=1)] = 0.0
    epsilon: Share
    adapt_rate: Share
    swap_sides: bool
    yardstick: str | None
    learners: Annotated[dict[LearnerName, RivalSettings], Field(max_length=16)] = Field({})

    @field_validator("learners", mode="before")
    @classmethod
    def _null_removes_one(cls, learners: object) -> object:
        return {name: one for name, one in learners.items() if one} if isinstance(learners, dict) else learners

    @field_validator("players", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, players: object) -> object:
        return (players,) if isinstance(players, str | int) else players

    @model_validator(mode="after")
    def _has_someone(self) -> Self:
        if not self.players and (not self.capacity or self.yardstick is None):
            raise ValueError("there is nobody to play; name a run or a script with opponent.players=PLAYER")
        if self.learners and not self.capacity:
            raise ValueError("further learners need a pool of snapshots; raise opponent.capacity")
        if MAIN in self.learners:
            raise ValueError(f"'{MAIN}' is the name of the run's own learner; give the further one another")
        return self
