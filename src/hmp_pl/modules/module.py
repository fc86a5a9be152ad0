"""The LightningModule. It runs a learner for each team, and knows no algorithm."""

import itertools
import math
import numbers
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.strategies import ParallelStrategy
from pytorch_lightning.utilities.model_helpers import is_overridden

from hmp_pl.config.lightning import TrainerSettings
from hmp_pl.modules.captured_step import CapturedStep
from hmp_pl.modules.learner import Learner

_HOOKS_IN_A_STEP = ("on_before_backward", "on_after_backward", "on_before_optimizer_step")
_FALLEN_BACK = "fallen_back"  # in a checkpoint


class LeagueModule(LightningModule):
    def __init__(self, learners: Sequence[Learner], rivals: Mapping[str, Learner]) -> None:
        super().__init__()
        self.learners = [*learners, *rivals.values()]  # in the order of the optimisers, the main one first
        self.teams = torch.nn.ModuleDict({str(learner.team): learner for learner in learners})
        # A league's further learners. A name of the user's might not do for a submodule.
        self.rivals, self.rivals_by_name = torch.nn.ModuleList(rivals.values()), rivals
        self.row: dict[str, float] = {}  # the metrics of the update under way
        self.row_env_steps = 0  # where that update ends
        self._logged: set[str] = set()  # the names that `log` has been given since the last row
        self._places: list[slice] = []
        self._steps: list[CapturedStep] = []  # for each learner
        self._fallen_back: dict[int, str] = {}  # why a learner's step was eager before a resume, by its place
        self._needs_wrappers = True  # Lightning's, of `backward` and the optimisers, which take 2% of a CPU's update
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

    def on_train_start(self) -> None:
        settings = self.trainer.datamodule.config.trainer  # type: ignore[attr-defined]
        self._steps, refusal = [], self._refusal(settings)
        self._needs_wrappers = bool(refusal or settings.arguments.get("profiler"))
        for index, learner in enumerate(self.learners):
            learner.has_mixed_precision = settings.precision == "bf16-mixed"
            optimizers = [one.optimizer for one in self.optimizers_of(learner)]
            earlier = self._fallen_back.get(index)
            reason = refusal or (earlier and f"it was before the resume, when {earlier}")
            self._steps.append(CapturedStep(learner, optimizers, reason))

    def _refusal(self, settings: TrainerSettings) -> str | None:
        """Why no gradient step of this job can be captured."""
        hooks = itertools.product(_HOOKS_IN_A_STEP, self.trainer.callbacks)  # type: ignore[attr-defined]
        reasons = {
            "trainer.capture=false": not settings.capture,
            "DDP exchanges gradients within each step": settings.devices > 1,
            "trainer.detect_anomaly=true": settings.arguments.get("detect_anomaly"),
            **{f"{type(one).__name__}.{hook} runs within each step": is_overridden(hook, one) for hook, one in hooks},
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def training_step(self, batch: tuple[int, Any], batch_idx: int) -> None:
        index, minibatch = batch
        learner, step, strategy = self.learners[index], self._steps[index], self.trainer.strategy
        if step.capture.is_on:
            step.step(minibatch)
        elif self._needs_wrappers:
            # The learner averages the gradients itself.
            with strategy.block_backward_sync() if isinstance(strategy, ParallelStrategy) else nullcontext():
                learner.step(minibatch, self.optimizers_of(learner), self.manual_backward)
            return
        else:
            learner.step(minibatch, step.optimizers)
        # Lightning's wrappers of the optimisers would have counted `global_step`.
        progress = self.trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress
        for _ in step.optimizers:
            progress.increment_ready()
            progress.increment_completed()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Compiled and eager steps round differently, so a learner that has fallen back must resume eagerly."""
        if reasons := self._fallen_back | {n: one.failure for n, one in enumerate(self._steps) if one.failure}:
            checkpoint[_FALLEN_BACK] = reasons

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._fallen_back = checkpoint.get(_FALLEN_BACK, {})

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
