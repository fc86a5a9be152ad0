"""Worker-side mode: each worker runs the ordinary collector with a copy of the policies."""

import functools
import io
import itertools
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from hmp_pl.datamodules.remote.worker_pool import WorkerPool
from hmp_pl.datamodules.rollout.collector import Segment, join_segments
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.tensors.records import Actor


@dataclass(frozen=True)
class PickledActor:
    content: bytes

    @classmethod
    def of(cls, actor: Actor) -> "PickledActor":
        from ray import cloudpickle

        # A plugin file's module has a name that holds only in this process, so its classes travel with the actor.
        for name in [name for name in sys.modules if name.startswith("hmp_pl_plugin_")]:
            cloudpickle.register_pickle_by_value(sys.modules[name])
        buffer = io.BytesIO()
        torch.save(actor, buffer, pickle_module=cloudpickle)
        return cls(buffer.getvalue())

    @functools.cached_property
    def actor(self) -> Actor:
        return torch.load(io.BytesIO(self.content), map_location="cpu", weights_only=False)


class WorkerSource:
    """The `learning` actors are sent for every collect. Any other is frozen, and is sent once."""

    def __init__(self, workers: WorkerPool, learning: Sequence[Actor]) -> None:
        self._workers, self._learning = workers, learning
        self._keys = itertools.count()
        self._shelved: dict[int, tuple[Actor, int]] = {}  # by `id`, which stays its own while we hold the actor
        self._in_play: list[list[set[int]]] = []  # [worker][team]

    def collect(self, plan: Plan, seed: int) -> dict[int, Segment]:
        stale = set(map(id, self._learning))
        kept = {identity: entry for identity, entry in self._shelved.items() if identity not in stale}
        self._shelved = {}

        def key_of(actor: Actor) -> int:
            if id(actor) not in kept:
                kept[id(actor)] = actor, next(self._keys)
                self._workers.shelve(kept[id(actor)][1], PickledActor.of(actor))
            return self._shelved.setdefault(id(actor), kept[id(actor)])[1]

        bare = replace(plan.map_actors(key_of), networks=replace(plan.networks, device=torch.device("cpu")))
        self._workers.keep_shelved(key for _, key in self._shelved.values())
        replies = self._workers.ask_alike("collect", bare, seed)
        self._in_play = [in_play for _, in_play in replies]
        return {
            team: join_segments([segments[team].map(torch.from_numpy) for segments, _ in replies])
            for team in replies[0][0]
        }

    def abandon(self) -> None:
        """The workers give theirs up when the borrower resets the worlds."""
        self._in_play = []

    def policies_in_play(self, team: int) -> set[int]:
        return {policy for worker in self._in_play for policy in worker[team]}

    def state(self) -> list[Any]:
        return self._workers.ask_alike("match_state")

    def restore(self, state: list[Any]) -> None:
        self._workers.ask("restore_match", [(part,) for part in state])
