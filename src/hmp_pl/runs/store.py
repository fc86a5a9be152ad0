"""The store of a run's frozen actors, teammates and opponents alike."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from torch import nn

from hmp_pl.config.algo import AnyAlgoSettings
from hmp_pl.config.models import ModelSettings
from hmp_pl.config.opponents import LearnerSettings
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.learner import build_learner
from hmp_pl.schema.settings import Settings


class ActorSpec(Settings):
    """What it takes, with a team's spec, to build an actor again for its weights."""

    algo: AnyAlgoSettings
    model: ModelSettings

    @classmethod
    def of(cls, learner: LearnerSettings) -> Self:
        return cls(algo=learner.algo, model=learner.model)

    def frozen_actor(self, spec: TeamSpec, weights: Mapping[str, Any]) -> nn.Module:
        actor = build_learner(self.algo, self.model, spec).actor
        actor.load_state_dict(weights)
        return actor.requires_grad_(False)


@dataclass(frozen=True)
class StoredActor:
    actor: nn.Module
    spec: ActorSpec
    team: int  # whose spec it is built for


class ActorStore:
    """An actor's id belongs to no team. A holder, such as a league or the pool, knows it by a number of its own."""

    def __init__(self) -> None:
        self._actors: dict[int, StoredActor] = {}
        self._held: dict[str, dict[int, int]] = {}
        self._num_added = 0

    def add(self, stored: StoredActor) -> int:
        self._num_added += 1
        self._actors[self._num_added] = stored
        return self._num_added

    def hold(self, holder: str, number: int, actor_id: int) -> None:
        self._held.setdefault(holder, {})[number] = actor_id

    def held_by(self, holder: str) -> dict[int, nn.Module]:
        return {number: self._actors[actor_id].actor for number, actor_id in self._held.get(holder, {}).items()}

    def keep(self, holder: str, numbers: Collection[int]) -> None:
        self._held[holder] = {number: id_ for number, id_ in self._held.get(holder, {}).items() if number in numbers}

    def drop_unheld(self) -> None:
        held = {actor_id for numbers in self._held.values() for actor_id in numbers.values()}
        self._actors = {actor_id: stored for actor_id, stored in self._actors.items() if actor_id in held}

    def state_dict(self) -> dict[str, Any]:
        actors = {
            actor_id: {"spec": one.spec.model_dump(mode="json"), "team": one.team, "weights": one.actor.state_dict()}
            for actor_id, one in self._actors.items()
        }
        held = {holder: dict(numbers) for holder, numbers in self._held.items()}
        return {"actors": actors, "held": held, "num_added": self._num_added}

    def load_state_dict(self, state: Mapping[str, Any], teams: Sequence[TeamSpec]) -> None:
        self._held = {holder: dict(numbers) for holder, numbers in state["held"].items()}
        self._num_added = state["num_added"]
        self._actors = {actor_id: rebuilt(saved, teams[saved["team"]]) for actor_id, saved in state["actors"].items()}


def rebuilt(saved: Mapping[str, Any], team_spec: TeamSpec) -> StoredActor:
    spec = ActorSpec.parse(saved["spec"])
    return StoredActor(spec.frozen_actor(team_spec, saved["weights"]), spec, saved["team"])
