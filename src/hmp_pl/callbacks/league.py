"""Registers evaluated policies with a team's league, and fields its members as teammates."""

from dataclasses import replace
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from torch import nn

from hmp_pl.callbacks.base import Job, UpdateCallback, moved, say
from hmp_pl.datamodules.rollout.plans import NetworkPlayer
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.league.members import League
from hmp_pl.modules.learner import Learner
from hmp_pl.runs.checkpoint import league_key
from hmp_pl.tensors import ranks


class TeammateLeague(UpdateCallback):
    """The members' actors are in the job's store, where neither the optimiser nor DDP sees them."""

    def __init__(self, job: Job, learner: Learner) -> None:
        super().__init__(job)
        self.learner = learner
        self.league = League(job.config.learner(learner.team).league)

    @property
    def state_key(self) -> str:
        return league_key(self.learner.team)

    @property
    def actors(self) -> dict[int, nn.Module]:
        return self.job.store.held_by(self.state_key)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        settings, num_types = self.league.settings, self.learner.spec.num_types
        if settings.capacity and settings.types_on_frontier(num_types) >= num_types:
            cause = "it has one unit type" if num_types == 1 else f"league.frontier_types covers its {num_types} types"
            say(f"League members will never play for team {self.learner.team}: {cause}.")

    def before_update(self) -> None:
        job, team, device = self.job, self.learner.team, self.job.module.device
        plan, settings = job.data.plan.teams[team], job.config.learner(team).league
        players = {policy: player for policy, player in plan.players.items() if policy <= FRONTIER}
        players |= {member: NetworkPlayer(moved(actor, device), greedy=True) for member, actor in self.actors.items()}
        are_rates, num_types = job.headline == "win_rate", self.learner.spec.num_types
        casting = plan.casting.beside(self.league.members, settings, num_types, scores_are_rates=are_rates)
        job.data.plan = replace(job.data.plan.with_team(team, players=players, casting=casting), networks=job.networks)

    def after_update(self) -> None:
        job, learner = self.job, self.learner
        score = job.new_score(learner)
        if score is not None and (member := self.league.register(score, job.data.progress.env_steps)):
            job.store.hold(self.state_key, member.id, job.freeze(learner))
        # An evicted member stays until its episodes end.
        needed = {member.id for member in self.league.members} | job.data.policies_in_play(learner.team)
        job.store.keep(self.state_key, needed)

        rollout, own = job.data.rollouts[learner], slice(job.data.places[learner].num_worlds)
        acting, learning = int(rollout.observation.to_act[:-1, own].sum()), int(rollout.learning[:, own].sum())
        frozen_share = ranks.mean((acting - learning) / max(acting, 1))
        job.note(learner, {"league/size": len(self.league.members), "league/frozen_share": frozen_share})

    def state_dict(self) -> dict[str, Any]:
        return self.league.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.league.load_state_dict(state_dict)
