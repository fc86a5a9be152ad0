"""The DataModule. One Lightning epoch is one collect, and the minibatches that the learners then ask for."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import IterableDataset

from hmp_pl import streams
from hmp_pl.config import Config, RayRolloutSettings
from hmp_pl.datamodules.places import Episodes, Place
from hmp_pl.datamodules.rollout.collector import Segment
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.datamodules.rollout.sources import Source
from hmp_pl.envs.protocol import Array
from hmp_pl.errors import UserError
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.tensors import ranks
from hmp_pl.tensors.records import Learns, Progress, Rollout

_END = object()


def _as_tensor(array: Array) -> torch.Tensor:
    # Numpy has two names for some integer types, and torch knows only one.
    return torch.from_numpy(array.view(array.dtype.str))


def _convert_leaves(state: Any, kind: type, convert: Any) -> Any:
    if isinstance(state, dict):
        return {key: _convert_leaves(value, kind, convert) for key, value in state.items()}
    if isinstance(state, list):
        return [_convert_leaves(value, kind, convert) for value in state]
    return convert(state) if isinstance(state, kind) else state


def _layout(config: Config) -> str:
    """How the worlds are shared out. Their saved states fit no other way."""
    rollout, count = config.rollout, config.trainer.devices
    workers = (
        f" with {rollout.workers} Ray worker(s) in {rollout.mode} mode"
        if isinstance(rollout, RayRolloutSettings)
        else ""
    )
    return f"{count} rank(s){workers}"


class RolloutDataModule(LightningDataModule):
    """Callbacks replace `plan` between updates, and read `rollouts` and `episodes` after each."""

    def __init__(
        self, config: Config, match: Match, source: Source, plan: Plan, places: Mapping[Learns, Place], rank: int = 0
    ) -> None:
        super().__init__()
        self.config, self.env, self.plan, self.progress = config, match.worlds, plan, Progress()
        self.learners, self.places = list(places), places
        self.segments: dict[int, Segment] = {}  # by team
        self.rollouts: dict[Learns, Rollout] = {}  # of this rank's worlds
        self.episodes: dict[Learns, Episodes] = {}  # of all ranks' worlds
        self.collect_seconds = 0.0
        self.saved_layout: str | None = None  # that of a loaded checkpoint, if its episodes could not be kept for it
        self._match, self._source, self._rank = match, source, rank
        self._in_play: list[set[int]] = [set() for _ in match.seats]

    def train_dataloader(self) -> "Minibatches":
        return Minibatches(self)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """The whole rollout has been moved already."""
        return batch

    def lend_match(self) -> Match:
        self._source.abandon()
        return self._match

    def policies_in_play(self, team: int) -> set[int]:
        """In any rank, as the last collect ended."""
        return self._in_play[team]

    def _exploring_plan(self) -> Plan:
        plan = self.plan
        for learner, place in self.places.items():
            how = learner.exploration
            player = NetworkPlayer(learner.actor, how.greedy, how.epsilon)
            for team in (place.team, *([1 - place.team] if place.other_side else [])):
                plan = plan.with_team(team, players={**plan.teams[team].players, place.policy: player})
            if place.policy == FRONTIER:
                plan = plan.with_team(place.team, resonance=how.resonance)
        return plan

    def _collect(self) -> None:
        self.segments, self.rollouts = {}, {}  # so that their memory can be used again
        seed, started = streams.derive_seed(self.config.seed, "training", self.progress.update), time.perf_counter()
        self.segments = self._source.collect(self._exploring_plan(), seed)
        self.collect_seconds = time.perf_counter() - started
        self.progress.update += 1
        self.progress.env_steps += self.config.env_steps_per_update
        for learner, place in self.places.items():
            if learner.progress is not self.progress:  # a league's further learner counts its own worlds
                learner.progress.update += 1
                learner.progress.env_steps += place.num_worlds * self.config.rollout.steps * self.config.trainer.devices
            agent_types = self._match.seats[place.team].agent_types.to(learner.device)
            outlives = self.env.spec.return_outlives_agent
            self.rollouts[learner] = place.rollout(self.segments, agent_types, return_outlives_agent=outlives)
            learner.take_in(self.rollouts[learner])

    def _read_episodes(self) -> None:
        """Every rank learns of all the episodes, so that each keeps the same league and pool."""
        teams = range(len(self._in_play))
        ended = [Episodes.of(self.segments[place.team], place.worlds) for place in self.places.values()]
        reports = ranks.gathered((ended, [self._source.policies_in_play(team) for team in teams]))
        self._in_play = [{policy for _, in_play in reports for policy in in_play[team]} for team in teams]
        shares = zip(*(ended for ended, _ in reports), strict=True)
        self.episodes = dict(zip(self.learners, map(Episodes.in_order, shares), strict=True))
        self.progress.episodes += sum(len(self.episodes[one]) for one in self.learners if one.team == self.config.side)

    def next_update(self) -> Iterator[tuple[int, Any]]:
        """Minibatches, each with the place of its learner in the list. Nothing waits for the device until they end."""
        self._collect()
        progress, seed = self.progress, self.config.seed
        purpose = f"minibatches of rank {self._rank}" if self._rank else "minibatches"
        rng = np.random.default_rng(streams.derive_seed(seed, purpose, progress.update))
        for index, learner in enumerate(self.learners):
            given = learner.minibatches(rng) if learner.progress.update > learner.warmup_updates else ()
            if not isinstance(given, Iterable):
                raise UserError(f"{type(learner).__name__}.minibatches() should yield its minibatches")
            minibatches = iter(given)
            # A rank that took one step more than another would wait for it for ever.
            while ranks.everywhere((minibatch := next(minibatches, _END)) is not _END):
                yield index, minibatch
        self._read_episodes()

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {"progress": asdict(self.progress)}
        state["warmup_updates"] = [learner.warmup_updates for learner in self.learners]
        if self.env.spec.saves_state:
            shares = ranks.gathered(self._source.state())
            # Tensors load with `weights_only=True`; numpy arrays do not.
            state["match"] = _convert_leaves(shares if len(shares) > 1 else shares[0], np.ndarray, _as_tensor)
            state["layout"] = _layout(self.config)
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self.progress).update(state_dict["progress"])
        for learner, warmup_updates in zip(self.learners, state_dict["warmup_updates"], strict=True):
            learner.warmup_updates = warmup_updates
        if not self.env.spec.saves_state:
            return
        if state_dict["layout"] != _layout(self.config):
            self.saved_layout = state_dict["layout"]
            return
        share = state_dict["match"][self._rank] if self.config.trainer.devices > 1 else state_dict["match"]
        self._source.restore(_convert_leaves(share, torch.Tensor, torch.Tensor.numpy))


class Minibatches(IterableDataset[tuple[int, Any]]):
    """Sized and lazy. Otherwise Lightning would collect before the callbacks have set the plan."""

    def __init__(self, data: RolloutDataModule) -> None:
        self._data = data

    def __len__(self) -> int:
        return 2**31 - 1  # the learners decide; Lightning takes an epoch that ends early as it comes

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return self._data.next_update()
