"""A batch of realms behind the environment protocol. Each population is a team."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, EnvSpec, StepResult, TeamActions, TeamFeedback
from hmp_pl.envs.realm._kernel import Kernel
from hmp_pl.envs.realm.checks import check_state
from hmp_pl.envs.realm.layout import AGENT, CHANNELS, OUTCOME, REALM, SCRIPTS, Fate, team_spec
from hmp_pl.envs.realm.seasons import Seasons
from hmp_pl.envs.realm.settings import RealmSettings
from hmp_pl.envs.realm.terrain import generate_map
from hmp_pl.envs.saved import damaged, restore
from hmp_pl.errors import UserError, unknown_name

_UNSCRIPTED = -1
_AGENTS_PER_THREAD = 1024  # fewer take less time than handing them over


class RealmEnv:
    def __init__(self, settings: RealmSettings, *, threads: int = 1) -> None:
        self.settings, self.num_envs = settings, settings.num_envs
        count, teams, team = settings.num_envs, settings.populations, team_spec(settings)
        self.spec = EnvSpec(
            teams=(team,) * teams,
            headline="lifetime",
            return_outlives_agent=False,
            scripts=(SCRIPTS,) * teams,
            endless=True,
        )
        self.tiles = np.zeros((count, settings.width, settings.width), np.uint8)
        self.agents, self.outcomes = np.zeros((count, settings.cap), AGENT), np.zeros((count, settings.cap), OUTCOME)
        self._realms, self._seasons = np.zeros(count, REALM), Seasons(settings)
        self._orders = np.zeros((count, teams, settings.share, len(team.heads)), np.int32)
        self._scripts = np.zeros((count, teams), np.int8)
        self._head_sizes = np.tile(team.head_sizes, (count, settings.share, 1))  # broadcasting is slower
        self._started = False

        workers = max(1, min(threads, count, count * settings.cap // _AGENTS_PER_THREAD))
        self._jobs = [(job, count * job // workers, count * (job + 1) // workers) for job in range(workers)]
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="realm")
        observations = team.blank(teams, count, grid_type=np.uint8)
        self._alive = observations.alive
        self._observations = [observations.map(itemgetter(population)) for population in range(teams)]
        self._kernel = Kernel(
            settings,
            observations,
            realms=self._realms,
            tiles=self.tiles,
            agents=self.agents,
            outcomes=self.outcomes,
            orders=self._orders.reshape(count, settings.cap, -1),
            scripts=self._scripts,
            planes=np.zeros((workers, len(CHANNELS) * settings.width**2), np.uint8),
        )

    def reset(self, seed: int, first_world: int = 0) -> None:
        settings, worlds = self.settings, first_world + np.arange(self.num_envs)
        map_keys, tick_keys, start_keys = (
            streams.fold(streams.derive_seed(seed, "realm", purpose), worlds) for purpose in ("map", "ticks", "start")
        )
        self.tiles[:] = [generate_map(key, settings.terrain) for key in map_keys.tolist()]
        shares, first_populations, phases = streams.uniform(start_keys, 3).T
        self._realms["stream"] = tick_keys.view(np.int64)
        self._realms["share"] = 1 + shares * settings.share if settings.draw_cap else settings.share
        self._realms["next_population"] = first_populations * settings.populations
        self._seasons.begin(phases)
        self.agents[:] = 0
        self._kernel.refresh(birth=True)
        self._started = True

    def observe(self, team: int) -> Observation[Array]:
        return self._observations[team]

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        if not self._started:
            raise UserError("the realms have no maps yet; call reset first")
        if len(actions) != len(self.spec.teams):
            raise UserError(f"a step needs actions for each of {len(self.spec.teams)} populations, got {len(actions)}")
        for team, given in enumerate(actions):
            self._take_orders(team, given)
        rewards = self._alive.astype(np.float32)
        others = [self._pool.submit(self._kernel.step, *job) for job in self._jobs[1:]]
        self._kernel.step(*self._jobs[0])
        for other in others:
            other.result()

        died = self.outcomes["fate"] != Fate.ALIVE.value
        terminated = died.reshape(self._orders.shape[:3]).swapaxes(0, 1).copy()
        feedback = tuple(map(TeamFeedback, rewards, terminated, np.zeros_like(terminated)))
        return StepResult(feedback, self._seasons.count(died, self.outcomes, self.agents))

    def _take_orders(self, team: int, given: TeamActions) -> None:
        scripts, orders = self._scripts[:, team], self._orders[:, team]
        scripts[:] = _UNSCRIPTED
        for name, worlds in given.scripted.items():
            if name not in SCRIPTS:
                raise UserError(unknown_name("script of the realm", name, SCRIPTS))
            scripts[worlds] = SCRIPTS.index(name)
        if given.actions is None:
            if scripts.min() == _UNSCRIPTED:
                raise UserError(f"population {team} has neither actions nor a script in realm {scripts.argmin()}")
            return
        actions = np.asarray(given.actions)
        if actions.shape != orders.shape or actions.dtype.kind not in "iu":
            found = f"{actions.dtype} of shape {actions.shape}"
            raise UserError(f"population {team} needs integer actions of shape {orders.shape}, got {found}")
        if (unknown := (actions < 0) | (actions >= self._head_sizes)).any():
            unknown &= (self._alive[team] & (scripts == _UNSCRIPTED)[:, None])[..., None]
            for world, agent, head in np.argwhere(unknown):
                raise UserError(
                    f"agent {agent} of population {team} has no action {actions[world, agent, head]} in head {head}, "
                    f"which has {self._head_sizes[world, agent, head]}"
                )
        orders[:] = actions

    def _arrays(self) -> dict[str, Array]:
        fields = {name: table[name] for table in (self._realms, self.agents) for name in table.dtype.names or ()}
        return {"tiles": self.tiles, **fields, **self._seasons.arrays}

    def state_dict(self) -> dict[str, Any]:
        return {name: array.copy() for name, array in self._arrays().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        staged = self.state_dict()
        for name in staged.keys() & state.keys():
            if (kind := np.asarray(state[name]).dtype) != staged[name].dtype:
                raise damaged(f"'{name}' holds {kind}, expected {staged[name].dtype}")
        restore(staged, state)
        check_state(staged, self.settings)
        restore(self._arrays(), staged)
        self._kernel.refresh()
        self._started = True

    def close(self) -> None:
        self._pool.shutdown()
