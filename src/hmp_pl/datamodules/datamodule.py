"""The DataModule. One Lightning epoch is one collect, and the minibatches that the learners then ask for."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import IterableDataset

from hmp_pl import streams
from hmp_pl.config import Config, RayRolloutSettings
from hmp_pl.datamodules.rollout.collector import Segment, in_order
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.datamodules.rollout.sources import Source
from hmp_pl.datamodules.rollout.tensors import as_rollout
from hmp_pl.envs.protocol import Array, Env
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
    """Callbacks replace `plan` between updates, and read `segments` and `rollouts` after each."""

    def __init__(
        self, config: Config, env: Env, learners: Sequence[Learns], plan: Plan, source: Source, rank: int = 0
    ) -> None:
        super().__init__()
        self.config, self.env, self.plan, self.progress = config, env, plan, Progress()
        self.learners = learners
        # By team. They hold this rank's worlds, though a segment lists the episodes of all ranks.
        self.segments: dict[int, Segment] = {}
        self.rollouts: dict[int, Rollout] = {}
        self.collect_seconds = 0.0
        self.saved_layout: str | None = None  # that of a loaded checkpoint, if its episodes could not be kept for it
        self._source, self._rank = source, rank
        self._in_play: list[set[int]] = [set() for _ in env.spec.teams]

    def train_dataloader(self) -> "Minibatches":
        return Minibatches(self)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """The whole rollout has been moved already."""
        return batch

    def lend_env(self) -> Env:
        self._source.abandon()
        return self.env

    def policies_in_play(self, team: int) -> set[int]:
        """In any rank, as the last collect ended."""
        return self._in_play[team]

    def _seed(self, update: int) -> int:
        return streams.derive_seed(self.config.seed, "training", update)

    def _exploring_plan(self) -> Plan:
        plan = self.plan
        for learner in self.learners:
            how = learner.exploration
            players = {
                **plan.teams[learner.team].players,
                FRONTIER: NetworkPlayer(learner.actor, how.greedy, how.epsilon),
            }
            plan = plan.with_team(learner.team, players=players, resonance=how.resonance)
        return plan

    def _collect(self) -> dict[int, Segment]:
        """Every rank learns of all the episodes, so that each keeps the same league and pool."""
        segments = self._source.collect(self._exploring_plan(), self._seed(self.progress.update))
        teams = range(len(self._in_play))
        episodes = {team: segment.episodes for team, segment in segments.items()}
        reports = ranks.gathered((episodes, [self._source.policies_in_play(team) for team in teams]))
        self._in_play = [{policy for _, in_play in reports for policy in in_play[team]} for team in teams]
        return {
            team: replace(segment, episodes=in_order(ended[team] for ended, _ in reports))
            for team, segment in segments.items()
        }

    def next_update(self) -> Iterator[tuple[int, Any]]:
        """Minibatches, each with the place of its learner in the list."""
        progress, seed = self.progress, self.config.seed
        self.segments, self.rollouts = {}, {}  # so that their memory can be used again
        started = time.perf_counter()
        self.segments = self._collect()
        self.collect_seconds = time.perf_counter() - started
        progress.update += 1
        progress.env_steps += self.config.env_steps_per_update
        progress.episodes += len(self.segments[self.config.side].episodes)
        for learner in self.learners:
            team = learner.team
            self.rollouts[team] = as_rollout(self.segments[team], self.env.spec, team, learner.device)
            learner.take_in(self.rollouts[team])
        purpose = f"minibatches of rank {self._rank}" if self._rank else "minibatches"
        rng = np.random.default_rng(streams.derive_seed(seed, purpose, progress.update))
        for index, learner in enumerate(self.learners):
            given = learner.minibatches(rng) if progress.update > learner.warmup_updates else ()
            if not isinstance(given, Iterable):
                raise UserError(f"{type(learner).__name__}.minibatches() should yield its minibatches")
            minibatches = iter(given)
            # A rank that took one step more than another would wait for it for ever.
            while ranks.everywhere((minibatch := next(minibatches, _END)) is not _END):
                yield index, minibatch

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {"progress": asdict(self.progress)}
        state["warmup_updates"] = [learner.warmup_updates for learner in self.learners]
        # A league's further learner may sit out the first updates of a resume, and its opponents must be kept.
        state["in_play"] = [sorted(policies) for policies in self._in_play]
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
        self._in_play = [set(policies) for policies in state_dict.get("in_play", self._in_play)]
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
