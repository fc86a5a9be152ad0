"""The DataModule. One Lightning epoch is one collect and the PPO passes over it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import IterableDataset

from hmp_pl import streams
from hmp_pl.config import Config
from hmp_pl.datamodules.batches import make_batch, minibatches
from hmp_pl.datamodules.collector import Collector, Segment
from hmp_pl.datamodules.match import Match
from hmp_pl.datamodules.plans import Plan
from hmp_pl.envs.protocol import Array, Env
from hmp_pl.records import Batch, Learner


@dataclass
class Progress:
    """Totals over the whole run, the update under way included."""

    update: int = 0
    env_steps: int = 0
    episodes: int = 0


@dataclass(frozen=True)
class Rollout:
    segment: Segment
    batch: Batch
    explained_variance: float


def _as_tensor(array: Array) -> torch.Tensor:
    # Numpy has two names for some integer types, and torch knows only one.
    return torch.from_numpy(array.view(array.dtype.str))


def _convert_leaves(state: Any, kind: type, convert: Any) -> Any:
    if isinstance(state, dict):
        return {key: _convert_leaves(value, kind, convert) for key, value in state.items()}
    if isinstance(state, list):
        return [_convert_leaves(value, kind, convert) for value in state]
    return convert(state) if isinstance(state, kind) else state


class RolloutDataModule(LightningDataModule):
    """Callbacks replace `plan` between updates, and read `latest` after each."""

    def __init__(self, config: Config, env: Env, learners: Sequence[Learner], plan: Plan) -> None:
        super().__init__()
        self.config, self.env, self.plan, self.progress = config, env, plan, Progress()
        self.learners = learners
        self.latest: dict[int, Rollout] = {}  # by team
        self.collect_seconds = 0.0
        self._match: Match | None = None  # made at the first collect, since that may start servers
        self._collector = Collector([learner.team for learner in learners], config.rollout.steps)

    def train_dataloader(self) -> "Minibatches":
        return Minibatches(self)

    def lend_env(self) -> Env:
        """Give up the episodes under way. Their returns were bootstrapped where the last segment ended."""
        self._match = None
        return self.env

    def policies_in_play(self, team: int) -> set[int]:
        return self._match.policies_in_play(team) if self._match else set()

    def _new_match(self, update: int) -> Match:
        return Match(self.env, streams.derive_seed(self.config.seed, "training", update), self.plan)

    def next_update(self) -> Iterator[tuple[int, Batch]]:
        """Minibatches, each with the place of its learner in the list."""
        progress = self.progress
        self._match = self._match or self._new_match(progress.update)
        started = time.perf_counter()
        segments = self._collector.collect(self._match, self.plan)
        self.collect_seconds = time.perf_counter() - started
        for learner in self.learners:
            segment, algo = segments[learner.team], self.config.learner(learner.team).algo
            self.latest[learner.team] = Rollout(segment, *make_batch(segment, learner, self.env.spec, algo))
        progress.update += 1
        progress.env_steps += self.config.env_steps_per_update
        progress.episodes += len(segments[self.config.side].episodes)
        shuffler = np.random.default_rng(streams.derive_seed(self.config.seed, "minibatches", progress.update))
        for index, learner in enumerate(self.learners):
            if progress.update > learner.warmup_updates:
                yield from ((index, minibatch) for minibatch in self._passes(learner, shuffler))

    def _passes(self, learner: Learner, shuffler: np.random.Generator) -> Iterator[Batch]:
        algo, batch = self.config.learner(learner.team).algo, self.latest[learner.team].batch
        for _ in range(algo.passes):
            yield from minibatches(
                batch,
                algo.minibatches,
                shuffler,
                num_steps=self.config.rollout.steps,
                sequence_steps=learner.sequence_steps,
            )
            if not learner.finish_pass():
                return

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {"progress": asdict(self.progress)}
        state["warmup_updates"] = [learner.warmup_updates for learner in self.learners]
        if self._match and self.env.spec.saves_state:
            # Tensors load with `weights_only=True`; numpy arrays do not.
            state["match"] = _convert_leaves(self._match.state_dict(), np.ndarray, _as_tensor)
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self.progress).update(state_dict["progress"])
        for learner, warmup_updates in zip(self.learners, state_dict["warmup_updates"], strict=True):
            learner.warmup_updates = warmup_updates
        if self.env.spec.saves_state:
            self._match = self._new_match(update=0)
            self._match.load_state_dict(_convert_leaves(state_dict["match"], torch.Tensor, torch.Tensor.numpy))


class Minibatches(IterableDataset[tuple[int, Batch]]):
    """Sized and lazy. Otherwise Lightning would collect before the callbacks have set the plan."""

    def __init__(self, data: RolloutDataModule) -> None:
        self._data = data

    def __len__(self) -> int:
        # One more than are ever yielded, so that Lightning always runs the generator to its end.
        algos = [self._data.config.learner(learner.team).algo for learner in self._data.learners]
        return sum(algo.passes * algo.minibatches for algo in algos) + 1

    def __iter__(self) -> Iterator[tuple[int, Batch]]:
        return self._data.next_update()
