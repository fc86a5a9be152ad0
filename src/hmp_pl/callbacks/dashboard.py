"""What W&B gets besides numbers: the league, replays and the policy matrix."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.loggers import WandbLogger

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.callbacks.league import TeammateLeague
from hmp_pl.callbacks.stopping import Stopping, spent_budgets
from hmp_pl.datamodules.collector import LEARNING_TEAM
from hmp_pl.datamodules.matrix import play_matrix
from hmp_pl.extras import has_plots
from hmp_pl.league.lineups import FRONTIER, OPPONENT
from hmp_pl.replay.page import replay_page
from hmp_pl.replay.recording import record
from hmp_pl.reports.matrix import matrix_heat_map
from hmp_pl.runs.contest import open_for_episodes


class Dashboard(UpdateCallback):
    """Replays and the matrix are left out with external worlds, where their episodes would cost hours."""

    def __init__(self, job: Job, teammates: TeammateLeague, stopping: Stopping) -> None:
        super().__init__(job)
        self._teammates, self._stopping = teammates, stopping

    @property
    def _run(self) -> Any:
        logger = self.job.module.trainer.logger
        return logger.experiment if isinstance(logger, WandbLogger) else None

    def _log(self, media: dict[str, Any]) -> None:
        self._run.log(media | {"env_steps": self.job.data.progress.env_steps})

    def after_update(self) -> None:
        if self._run is None:
            return
        import wandb

        members = self._teammates.league.members
        if members and members[-1].env_steps == self.job.data.progress.env_steps:
            rows = [[member.id, member.score, member.env_steps] for member in members]
            self._log({"league/members": wandb.Table(["member", self.job.headline, "env_steps"], rows)})
        interval = self.job.config.logger.replay_every_env_steps
        if interval and self.job.spare_env and self.job.just_passed(interval):
            self._log({"replay/episode": wandb.Html(self._replay_page(), inject=False)})

    def _replay_page(self) -> str:
        """Always the same start, so that the replays of a run can be compared."""
        job, config = self.job, self.job.config
        replay = record(
            config.env,
            job.frontier_plan(greedy=True),
            seed=streams.derive_seed(config.seed, "replay"),
            labels={FRONTIER: "frontier", OPPONENT: config.opponent.name},
            title=f"After {job.data.progress.env_steps:,} env steps",
            values={LEARNING_TEAM: job.module.value},
        )
        return replay_page(replay)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        job = self.job
        wanted = self._run and job.spare_env and job.config.logger.matrix_episodes and self._teammates.league.members
        if wanted and spent_budgets(job) and self._stopping.signal is None:
            say("The run is saved. Playing the policy matrix for W&B; Ctrl-C skips that.")
            with self._stopping.skippable():
                self._log_matrix()

    def _log_matrix(self) -> None:
        import wandb

        job, members, episodes = self.job, self._teammates.league.members, self.job.config.logger.matrix_episodes
        seed = streams.derive_seed(job.config.seed, "matrix")
        plan = job.frontier_plan(greedy=True)
        actors = {member.id: self._teammates.actors[member.id].to(plan.device) for member in members}
        with closing(open_for_episodes(job.config.env, episodes)) as env:
            matrix = play_matrix(env, plan, members, actors, seed=seed, episodes=episodes)
        rows = [
            [member.id, member.score, *(cell.win_rate for cell in cells)]
            for member, cells in zip(members, matrix.rows(), strict=True)
        ]
        self._log({"matrix/table": wandb.Table(["member", "score", *matrix.columns()], rows)})
        if has_plots():
            with tempfile.TemporaryDirectory() as folder:
                image = Path(folder) / "matrix.png"
                image.write_bytes(matrix_heat_map(matrix, f"{job.config.env.name} (native backend)", "png"))
                self._log({"matrix/heat_map": wandb.Image(str(image))})
