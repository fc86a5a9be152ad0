"""The LightningModule. It runs a learner for each team, and knows no algorithm."""

import itertools
import math
import numbers
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.strategies import ParallelStrategy

from hmp_pl.modules.learner import Learner


class LeagueModule(LightningModule):
    def __init__(self, learners: Sequence[Learner]) -> None:
        super().__init__()
        self.learners = list(learners)  # in the order of the optimisers, the main one first
        self.teams = torch.nn.ModuleDict({str(learner.team): learner for learner in learners})
        self.row: dict[str, float] = {}  # the metrics of the update under way
        self.row_env_steps = 0  # where that update ends
        self._logged: set[str] = set()  # the names that `log` has been given since the last row
        self._places: list[slice] = []
        # Manual, because a step trains one learner of several, and may add up a minibatch in chunks.
        self.automatic_optimization = False

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        groups = [learner.make_optimizers() for learner in self.learners]
        self._places = list(
            itertools.starmap(slice, itertools.pairwise(itertools.accumulate(map(len, groups), initial=0)))
        )
        return list(itertools.chain.from_iterable(groups))

    def optimizers_of(self, learner: Learner) -> list[Any]:
        optimizers: Any = self.optimizers()
        return (optimizers if isinstance(optimizers, list) else [optimizers])[
            self._places[self.learners.index(learner)]
        ]

    def training_step(self, batch: tuple[int, Any], batch_idx: int) -> None:
        index, minibatch = batch
        learner, strategy = self.learners[index], self.trainer.strategy
        # The learner averages the gradients itself.
        with strategy.block_backward_sync() if isinstance(strategy, ParallelStrategy) else nullcontext():
            learner.step(minibatch, self.optimizers_of(learner), self.manual_backward)

    def start_row(self, env_steps: int) -> None:
        self.row.clear()
        self.row_env_steps = env_steps
        self.trainer.callback_metrics.clear()  # or a `ModelCheckpoint` would credit these weights with an old score

    def log(self, name: str, value: Any, *args: Any, **kwargs: Any) -> None:
        """Logs as Lightning does, and notes the name so that the value also reaches metrics.jsonl."""
        if isinstance(value, numbers.Real):  # Lightning would round it to float32, which counts soon outgrow
            value = torch.tensor(float(value), dtype=torch.float64, device="cpu")
        super().log(name, value, *args, **kwargs)
        self._logged.add(name)

    def share_row(self) -> None:
        """Adds to the row what callbacks have logged, as Lightning reduced it, and shows them the rest of the row."""
        shown = self.trainer.callback_metrics
        self.row |= {name: float(shown[name]) for name in self._logged if name in shown}
        own = self._own_values()
        # This bypasses `log`, whose half a millisecond a key would be a tenth of the main command's time.
        shown.update(zip(own, torch.tensor(list(own.values()), dtype=torch.float64, device="cpu"), strict=True))

    def log_row(self) -> None:
        """Hands the finished row to the loggers. They get from Lightning what callbacks have logged."""
        self.share_row()
        for logger in self.loggers:
            logger.log_metrics(self._own_values(), step=self.row_env_steps)
            logger.save()
        self._logged.clear()

    def _own_values(self) -> dict[str, float]:
        return {name: value for name, value in self.row.items() if name not in self._logged and math.isfinite(value)}
