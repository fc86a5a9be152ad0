"""Fields the pool's entries as the other team, and adds the learner's past selves to it."""

import json
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from pytorch_lightning import LightningModule, Trainer
from torch import nn

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback, moved, say
from hmp_pl.callbacks.roles import Role
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Player, ScriptPlayer
from hmp_pl.evaluation.contest import field_contestant
from hmp_pl.league.lineups import FRONTIER, Casting
from hmp_pl.league.pool import CURRENT, Pool
from hmp_pl.league.settings import MAIN, PoolSettings
from hmp_pl.runs.checkpoint import POOL_KEY
from hmp_pl.runs.players import find_contestant
from hmp_pl.runs.store import ActorSpec, StoredActor
from hmp_pl.tensors import ranks


class OpponentPool(UpdateCallback):
    """Keeps its own copy of other runs' actors, so that the run folder stays self-contained."""

    def __init__(self, job: Job, settings: PoolSettings) -> None:
        super().__init__(job)
        self.pool, self._team, self._tables = Pool(settings), 1 - job.main.team, job.config.tables
        self.roles = {name: Role(job, name, self.pool) for name in settings.learners}
        self._learners = {MAIN: job.main, **job.module.rivals_by_name}

    @property
    def state_key(self) -> str:
        return POOL_KEY

    @property
    def _actors(self) -> dict[int, nn.Module]:
        return self.job.store.held_by(POOL_KEY)

    def fill(self) -> None:
        """For a new run, once the learner has its first weights."""
        job, task = self.job, self.job.config.env.name
        for name in self.pool.settings.players:
            contestant = find_contestant(name, self._team)
            player = field_contestant(contestant, job.data.env.spec, self._team, task, greedy=True)
            entry = self.pool.add_player(player.name if isinstance(player, ScriptPlayer) else name)
            if (saved := contestant.saved) and isinstance(player, NetworkPlayer):
                spec = ActorSpec.of(saved.checkpoint.config.learner(saved.team))
                job.store.hold(
                    POOL_KEY, entry.id, job.store.add(StoredActor(cast(nn.Module, player.actor), spec, self._team))
                )
                if (trained_on := saved.checkpoint.config.env.name) != task:
                    say(f"'{name}' was trained on {trained_on}, and will play {task}.")
        if self.pool.settings.capacity:
            self._take_snapshot()
        for role in self.roles.values():
            role.take_first_weights()
        self._draw()

    def _take_snapshot(self) -> None:
        job, entry = self.job, self.pool.add_snapshot(self.job.data.progress.env_steps)
        job.store.hold(POOL_KEY, entry.id, job.freeze(job.main))

    def _drawn_worlds(self) -> dict[str, int]:
        """How many of each learner's worlds get their opponents from the pool."""
        counts = {name: worlds.stop - worlds.start for name, worlds in self._tables.own.items()}
        return counts | {MAIN: self._tables.mirror.start}

    def _draw(self) -> None:
        config, update = self.job.config, self.job.data.progress.update
        for name, count in self._drawn_worlds().items():
            purpose = "opponents" if name == MAIN else f"opponents of {name}"
            has_mirror = name == MAIN and count < self._tables.mirror.stop
            self.pool.draw(streams.derive_seed(config.seed, purpose, update), count, name, has_mirror=has_mirror)
        self._field()

    def _players(self, policies: Iterable[int], *, training: bool) -> dict[int, Player]:
        settings, actors, players = self.pool.settings, self._actors, dict[int, Player]()
        for policy in policies:
            entry = self.pool.entries.get(policy)
            epsilon = max(settings.epsilon, entry.handicap if entry else 0.0) if training else 0.0
            if policy in actors:
                players[policy] = NetworkPlayer(moved(actors[policy], self.job.module.device), settings.greedy, epsilon)
            else:
                players[policy] = ScriptPlayer(self.pool.entries[policy].name, epsilon)
        return players

    def _field(self) -> None:
        job, pool, settings = self.job, self.pool, self.pool.settings
        players = self._players({*pool.entries, *self._actors}, training=True)
        policies = np.full(job.data.env.num_envs, FRONTIER)
        for name, count in self._drawn_worlds().items():
            learner, drawn = self._learners[name], np.resize(pool.playing[name], count)
            place = job.data.places[learner]
            if name != MAIN and settings.learners[name].role == "main":  # for which the current learner is itself
                drawn[drawn == CURRENT] = place.policy
            policies[place.worlds][:count] = drawn
            players[place.policy] = NetworkPlayer(learner.actor, settings.greedy, settings.epsilon)
        changes = {"players": players, "casting": Casting.spread(policies), "greedy_prob": settings.greedy_prob}
        job.data.plan = job.data.plan.with_team(self._team, **changes)
        if settings.yardstick is None:
            fixed = self._players([id_ for id_, one in pool.entries.items() if one.owner is None], training=False)
            job.yardstick = job.yardstick.with_team(self._team, players=fixed, casting=Casting.spread(list(fixed)))

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._write_standings()

    def _write_standings(self) -> None:
        if ranks.is_first() and self.pool.settings.capacity:
            self.job.folder.write(self.job.folder.pool, json.dumps(self.pool.standings()).encode())

    def before_update(self) -> None:
        self._field()

    def _record(self, name: str) -> None:
        learner, data = self._learners[name], self.job.data
        episodes, samplers = data.episodes[learner], [] if self.pool.settings.greedy else list(self._actors)
        # Beside frozen teammates, a game says little about the policy that the next snapshot holds. And an opponent
        # is stronger when it is greedy for once, which would rate every newer snapshot too low.
        is_unusual = episodes.opponent_was_greedy & np.isin(episodes.opponent, samplers)
        rated = (episodes.policy_of_type == data.places[learner].policy).all(axis=1) & ~is_unusual
        opponents = episodes.opponent.clip(min=CURRENT)
        for opponent in np.unique(opponents).tolist():
            games = opponents == opponent
            self.pool.record(opponent, episodes.points[games], name, rated=rated[games])

    def after_update(self) -> None:
        job, pool, settings = self.job, self.pool, self.pool.settings
        for name in self._learners:
            self._record(name)
        handicaps = [pool.entries.get(policy, pool.current).handicap for policy in pool.playing[MAIN]]
        job.row["pool/epsilon"] = sum(max(settings.epsilon, one) for one in handicaps) / len(handicaps)

        before = set(pool.entries)
        for role in self.roles.values():
            role.advance()
        if settings.capacity and job.just_passed(settings.snapshot_every_env_steps):
            self._take_snapshot()
            job.row["pool/rating"] = pool.snapshots()[-1].rating
        has_changed = set(pool.entries) != before
        # An evicted snapshot stays until its episodes end.
        job.store.keep(POOL_KEY, set(pool.entries) | job.data.policies_in_play(self._team))
        if has_changed or job.data.progress.update % settings.redraw_every_updates == 0:
            self._draw()
        if has_changed:
            self._write_standings()
        rates = [entry.win_rate_of() for entry in pool.entries.values()]
        job.row |= {
            "pool/size": len(rates),
            "pool/win_rate": sum(rates) / len(rates),
            "pool/worst_win_rate": min(rates),
        }

    def state_dict(self) -> dict[str, Any]:
        return self.pool.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.pool.load_state_dict(state_dict)
        self._field()
