"""Registers evaluated policies with the league, and fields its members as teammates."""

import copy
from dataclasses import replace
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from torch import nn

from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.datamodules.match import NetworkPlayer
from hmp_pl.league.lineups import FRONTIER, OPPONENT, LeagueCasting
from hmp_pl.league.members import League


class TeammateLeague(UpdateCallback):
    """Holds the frozen actors outside the module tree, where neither the optimiser nor DDP sees them."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.league = League(job.config.league)
        self.actors: dict[int, nn.Module] = {}

    @property
    def state_key(self) -> str:
        return "league"

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        settings, num_types = self.league.settings, self.job.module.spec.num_types
        if settings.capacity and settings.types_on_frontier(num_types) >= num_types:
            say(f"League members will never play: league.frontier_types covers all {num_types} of the team's types.")

    def before_update(self) -> None:
        data, device = self.job.data, self.job.module.device
        players = {policy: data.plan.players[policy] for policy in (FRONTIER, OPPONENT)}
        players |= {member: NetworkPlayer(actor.to(device), greedy=True) for member, actor in self.actors.items()}
        num_types = [team.num_types for team in data.env.spec.teams]
        casting = LeagueCasting(tuple(self.league.members), self.job.config.league, num_types)
        data.plan = replace(data.plan, players=players, casting=casting, device=device)

    def after_update(self) -> None:
        job = self.job
        if job.new_score is not None and (member := self.league.register(job.new_score, job.data.progress.env_steps)):
            self.actors[member.id] = self._snapshot()
        # An evicted member stays until its episodes end.
        needed = {member.id for member in self.league.members} | job.data.policies_in_play()
        self.actors = {member: actor for member, actor in self.actors.items() if member in needed}

        segment = job.data.latest.segment
        controllers = segment.policy_id[segment.observation.alive[:-1]]
        job.row["league/size"] = len(self.league.members)
        job.row["league/frozen_share"] = float((controllers != FRONTIER).sum() / max(len(controllers), 1))

    def _snapshot(self) -> nn.Module:
        actor = copy.deepcopy(self.job.module.policy.actor).requires_grad_(False)
        actor.zero_grad()
        return actor

    def state_dict(self) -> dict[str, Any]:
        actors = {member: actor.state_dict() for member, actor in self.actors.items()}
        return {**self.league.state_dict(), "actors": actors}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.league.load_state_dict(state_dict)
        self.actors = {member: self._snapshot() for member in state_dict["actors"]}
        for member, actor in self.actors.items():
            actor.load_state_dict(state_dict["actors"][member])
