"""What our callbacks share."""

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.utilities import rank_zero_only
from torch import nn
from tqdm import tqdm

from hmp_pl.config import Config
from hmp_pl.datamodules.datamodule import RolloutDataModule
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Networks, Plan, ScriptPlayer, TeamPlan
from hmp_pl.errors import RunFailure
from hmp_pl.league.settings import PoolSettings
from hmp_pl.modules.learner import Learner
from hmp_pl.modules.module import LeagueModule
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.store import ActorSpec, ActorStore, StoredActor


class Stopwatch:
    """Seconds of training over the whole run, across resumes."""

    def __init__(self) -> None:
        self.restart(0.0)

    def restart(self, seconds: float) -> None:
        self._zero = time.monotonic() - seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._zero


@dataclass
class Job:
    config: Config
    module: LeagueModule
    data: RolloutDataModule
    folder: RunFolder
    yardstick: Plan  # who plays the other teams when a learner is evaluated
    clock: Stopwatch = field(default_factory=Stopwatch)
    store: ActorStore = field(default_factory=ActorStore)
    wandb_run: Any = None
    failure: RunFailure | None = None  # of an evaluation; it is raised once the update has been saved
    save_requested: bool = False
    is_closing: bool = False  # the update under way is the last that was asked for, and ends with an evaluation
    # Where evaluation plays; None borrows the training worlds.
    spare_match: Match | None = None
    sampled_match: Match | None = None  # a smaller batch for the sampled episodes, since even a paused world costs time
    _frozen: dict[tuple[int, int], int] = field(default_factory=dict)  # the store's id, by team and update

    @property
    def row(self) -> dict[str, float]:
        """The metrics of the update under way."""
        return self.module.row

    @row.setter
    def row(self, row: dict[str, float]) -> None:
        self.module.row = row

    def freeze(self, learner: Learner) -> int:
        """The store's id for the learner's actor as it is now. A league and the pool that both take it share it."""
        update = self.data.progress.update
        self._frozen = {key: actor_id for key, actor_id in self._frozen.items() if key[1] == update}
        if (key := (learner.team, update)) not in self._frozen:
            spec = ActorSpec.of(self.config.learner(learner.team))
            self._frozen[key] = self.store.add(StoredActor(learner.frozen_actor(), spec, learner.team))
        return self._frozen[key]

    def reconfigure(self, config: Config) -> None:
        self.config = self.data.config = config
        for learner in self.learners:
            learner.settings = config.learner(learner.team).algo
        for name, learner in self.module.rivals_by_name.items():
            learner.settings = config.algo_of_rival(name)

    @property
    def learners(self) -> list[Learner]:
        """One for each team that learns. A league's further learners follow them in the module's list."""
        return self.module.learners[: len(self.module.teams)]

    @property
    def horizon_share(self) -> float:
        return self.data.progress.env_steps / self.config.horizon_env_steps

    @property
    def networks(self) -> Networks:
        settings = self.config.trainer
        return Networks(self.module.device, settings.precision == "bf16-mixed", settings.capture)

    @property
    def main(self) -> Learner:
        """The learner whose score ranks the checkpoints."""
        return self.learners[0]

    def evaluation_match(self, *, greedy: bool) -> Match:
        return (None if greedy else self.sampled_match) or self.spare_match or self.data.lend_match()

    def frontier_plan(self, learner: Learner, *, greedy: bool) -> Plan:
        """The policy being trained, with no league teammates, against the yardstick."""
        alone = TeamPlan.of(NetworkPlayer(learner.scored_actor, greedy))
        return replace(self.yardstick.with_team(learner.team, **vars(alone)), networks=self.networks)

    @property
    def headline(self) -> str:
        return self.data.env.spec.headline

    @property
    def score_key(self) -> str:
        return f"eval/{'exploiter_' if self.config.is_exploiter else ''}{self.headline}"

    @property
    def is_self_play(self) -> bool:
        return isinstance(self.config.opponent, PoolSettings) and self.config.opponent.capacity > 0

    @property
    def scoring(self) -> str:
        """How the main learner picks its actions in an evaluation, and against whom."""
        opponent, spec = self.config.opponent, self.data.env.spec
        actions = "the higher of greedy and sampled" if self.config.is_exploiter else "greedy"
        if isinstance(opponent, PoolSettings) and opponent.yardstick is None:
            return f"{actions}, against {' and '.join(opponent.players)}"
        if spec.endless and len(self.learners) > 1:
            return f"{actions}, among its own populations"
        others = (team for number, team in enumerate(self.yardstick.teams) if number != self.main.team)
        names = {one.name: None for team in others for one in team.players.values() if isinstance(one, ScriptPlayer)}
        return f"{actions}, against {' and '.join(names)}" if names else actions

    @property
    def evaluation_is_due(self) -> bool:
        return self.just_passed(self.config.evaluation.every_env_steps)

    def key(self, learner: Learner, name: str) -> str:
        return name if learner is self.main else f"team{learner.team}/{name}"

    def note(self, learner: Learner, metrics: Mapping[str, float]) -> None:
        self.row |= {self.key(learner, name): value for name, value in metrics.items()}

    def new_score(self, learner: Learner) -> float | None:
        """The result of this update's evaluation, if it had one."""
        return self.row.get(self.key(learner, self.score_key))

    def just_passed(self, interval: int) -> bool:
        """Whether the update that has just ended reached a multiple of `interval` env steps."""
        env_steps = self.data.progress.env_steps
        return env_steps // interval > (env_steps - self.config.env_steps_per_update) // interval


class UpdateCallback(Callback):
    """Acts between updates, the only time at which the run's state is whole."""

    # Lightning passes over a hook that cannot be called, which adds up over so many callbacks and steps.
    on_train_batch_start = on_train_batch_end = None  # type: ignore[assignment]
    on_before_backward = on_after_backward = on_before_optimizer_step = None  # type: ignore[assignment]

    def __init__(self, job: Job) -> None:
        self.job = job

    def before_update(self) -> None: ...

    def after_update(self) -> None: ...

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.before_update()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.after_update()


def moved(actor: nn.Module, device: torch.device) -> nn.Module:
    """`to` walks every layer, which adds up over a pool's actors and a run's updates."""
    weights = next(actor.parameters(), None)
    return actor if weights is not None and weights.device == device else actor.to(device)


@rank_zero_only
def say(message: str) -> None:
    """Ctrl-C also kills a `tee` that we print through, and that must not keep us from saving."""
    with suppress(OSError):
        tqdm.write(message, file=sys.stderr)
