"""Fields the pool's entries as the other team, and adds the learner's past selves to it."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

from pytorch_lightning import LightningModule, Trainer
from torch import nn

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback, moved, say
from hmp_pl.datamodules.rollout.collector import Episode
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, Player, ScriptPlayer
from hmp_pl.evaluation.contest import field_contestant
from hmp_pl.league.lineups import FRONTIER, SpreadSampler
from hmp_pl.league.pool import CURRENT, Pool
from hmp_pl.league.settings import MAIN, PoolSettings
from hmp_pl.runs.checkpoint import POOL_KEY
from hmp_pl.runs.players import find_contestant
from hmp_pl.runs.store import ActorSpec, StoredActor
from hmp_pl.tensors import ranks

if TYPE_CHECKING:
    from hmp_pl.callbacks.rivals import Rival


class OpponentPool(UpdateCallback):
    """Keeps its own copy of other runs' actors, so that the run folder stays self-contained."""

    def __init__(self, job: Job, settings: PoolSettings, rivals: Sequence["Rival"] = ()) -> None:
        super().__init__(job)
        self.rivals = rivals
        self.pool, self._team = Pool(settings), 1 - job.main.team
        self._spec = job.data.env.spec.teams[self._team]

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
        for rival in self.rivals:
            rival.reset()
        self._draw()

    def _take_snapshot(self) -> None:
        job, entry = self.job, self.pool.add_snapshot(self.job.data.progress.env_steps)
        job.store.hold(POOL_KEY, entry.id, job.freeze(job.main))

    def _draw(self) -> None:
        config, update = self.job.config, self.job.data.progress.update
        self.pool.draw(streams.derive_seed(config.seed, "opponents", update), config.env.num_envs)
        for rival in self.rivals:
            self.pool.draw(streams.derive_seed(rival.seed, "opponents", update), config.env.num_envs, rival.name)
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

    def fielded(self, plan: Plan, learner: str, current: nn.Module) -> Plan:
        """With the opponents that were drawn for that learner."""
        pool = self.pool
        players = self._players({*pool.entries, *self._actors}, training=True)
        players[CURRENT] = NetworkPlayer(current, pool.settings.greedy, pool.settings.epsilon)
        sampler = SpreadSampler(tuple(pool.playing[learner]), self._spec.num_types)
        return plan.with_team(self._team, players=players, sampler=sampler, greedy_prob=pool.settings.greedy_prob)

    def _field(self) -> None:
        job, pool = self.job, self.pool
        job.data.plan = self.fielded(job.data.plan, MAIN, job.main.actor)
        if pool.settings.yardstick is None:
            fixed = self._players([id_ for id_, one in pool.entries.items() if one.owner is None], training=False)
            sampler = SpreadSampler(tuple(fixed), self._spec.num_types)
            job.yardstick = job.yardstick.with_team(self._team, players=fixed, sampler=sampler)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._write_standings()

    def _write_standings(self) -> None:
        if ranks.is_first() and self.pool.settings.capacity:
            self.job.folder.write(self.job.folder.pool, json.dumps(self.pool.standings()).encode())

    def before_update(self) -> None:
        self._field()

    def record(self, episodes: Iterable[Episode], learner: str) -> None:
        samplers = () if self.pool.settings.greedy else self._actors
        for episode in episodes:
            # Beside frozen teammates, a game says little about the policy that the next snapshot holds. And an opponent
            # is stronger when it is greedy for once, which would rate every newer snapshot too low.
            is_unusual = episode.opponent_was_greedy and episode.opponent in samplers
            rated = set(episode.policy_of_type) == {FRONTIER} and not is_unusual
            self.pool.record(episode.opponent, episode.points, learner, rated=rated)

    def after_update(self) -> None:
        job, pool, settings = self.job, self.pool, self.pool.settings
        self.record(job.data.segments[job.main.team].episodes, MAIN)
        handicaps = [pool.entries.get(policy, pool.current).handicap for policy in pool.playing[MAIN]]
        job.row["pool/epsilon"] = sum(max(settings.epsilon, one) for one in handicaps) / len(handicaps)

        before = set(pool.entries)
        for rival in self.rivals:
            rival.take_turn(self)
        if settings.capacity and job.just_passed(settings.snapshot_every_env_steps):
            self._take_snapshot()
            job.row["pool/rating"] = pool.snapshots()[-1].rating
        has_changed = set(pool.entries) != before
        # An evicted snapshot stays until its episodes end.
        in_play = (data.policies_in_play(self._team) for data in (job.data, *(rival.data for rival in self.rivals)))
        job.store.keep(POOL_KEY, set(pool.entries).union(*in_play))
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
