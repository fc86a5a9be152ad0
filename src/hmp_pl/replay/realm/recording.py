"""Plays the first ticks of one realm and writes down everything that the viewer shows."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import torch

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.realm.env import RealmEnv
from hmp_pl.envs.realm.layout import STYLES, Fate
from hmp_pl.envs.realm.probes import lone_views
from hmp_pl.envs.realm.settings import BORDER, RealmSettings
from hmp_pl.replay.battle.legend import describe_play
from hmp_pl.replay.common.viewer import DEFAULT_TICKS, Take, ValueFunction
from hmp_pl.replay.realm.format import TILE_LETTERS, Death, Life, Limits, Population, RealmReplay
from hmp_pl.tensors.records import Context

_TICKS_AT_ONCE = 50  # that a critic judges
_TRACKS = {"x": "column", "y": "row", "health": "health", "food": "food", "water": "water", "frozen": "frozen"}


@dataclass(frozen=True)
class _Critic:
    value: ValueFunction
    match: Match
    plan: Plan
    team: int

    @torch.inference_mode()
    def judge(self, observation: Observation[Array]) -> Array:
        """[env, agent]"""
        device, seat = self.plan.networks.device, self.match.seats[self.team]
        skill = seat.lineup.skill.expand(len(observation.alive), -1)
        tensors = observation.map(lambda block: torch.from_numpy(block).to(device))
        return self.value(tensors, Context.of(skill.to(device), seat.agent_types.to(device))).cpu().numpy()

    def observe(self) -> Observation[Array]:
        return self.match.seats[self.team].observe().map(lambda block: block.numpy().copy())

    def judge_strangers(self, observation: Observation[Array]) -> Array:
        """Of agents that remember nothing."""
        if (memory := self.observe().memory) is not None:
            observation = replace(observation, memory=np.zeros((len(observation.alive), *memory.shape[1:]), np.float32))
        return self.judge(observation)


def record_realm(task: RealmSettings, take: Take) -> RealmReplay:
    plan, ticks = take.plan, take.ticks or min(task.census.birth_ticks, DEFAULT_TICKS)
    controllers = take.names or [labels[min(labels)] for labels in take.labels]
    with closing(RealmEnv(task.model_copy(update={"num_envs": 1}))) as env:
        match = Match.on(env).start(take.seed, plan, first_world=take.episode)
        critics = [_Critic(value, match, plan, team) for team, value in take.values.items()]
        start, tiles = env.tiles[0].copy(), env.tiles[0].copy()
        frames, outcomes, changes = [env.agents[0].copy()], [], []
        estimates = np.full((ticks, task.populations, task.share), np.nan)
        for first in range(0, ticks, _TICKS_AT_ONCE):
            seen: list[list[Observation[Array]]] = []
            for _ in range(min(_TICKS_AT_ONCE, ticks - first)):
                seen.append([critic.observe() for critic in critics])
                match.step(match.decide())
                frames.append(env.agents[0].copy())
                outcomes.append(env.outcomes[0].copy())
                changes.append(np.flatnonzero(env.tiles[0] != tiles).tolist())
                tiles[:] = env.tiles[0]
            for critic, views in zip(critics, zip(*seen, strict=True), strict=True):
                estimates[first : first + len(views), critic.team] = critic.judge(_joined(views))
        maps = _value_maps(task, start, critics)

    agents, results = np.stack(frames), np.stack(outcomes)
    life_at, lives = _lives(agents, results, estimates.reshape(ticks, -1), task.share)
    return RealmReplay(
        title=take.title,
        caption=describe_play(task.name, plan),
        num_steps=ticks,
        terrain=["".join(TILE_LETTERS[tile] for tile in row) for row in start.tolist()],
        border=BORDER,
        changes=changes,
        limits=Limits(**task.rules.model_dump()),
        styles=list(STYLES),
        populations=[
            Population(name=f"population {team}", controller=controller, value_map=maps.get(team, []))
            for team, controller in enumerate(controllers)
        ],
        lives=lives,
        attacks=[
            (frame + 1, life_at[frame, number], life_at[frame, hit["target"]], hit["style"], hit["dealt"])
            for frame, number in np.argwhere(results["target"] >= 0).tolist()
            for hit in [results[frame, number]]
        ],
    )


def _joined(views: Sequence[Observation[Array]]) -> Observation[Array]:
    return Observation(**{name: np.concatenate([getattr(one, name) for one in views]) for name in views[0].blocks})


def _value_maps(task: RealmSettings, tiles: Array, critics: Sequence[_Critic]) -> dict[int, list[float | None]]:
    maps = {critic.team: np.full(tiles.size, None) for critic in critics}
    for places, observation in lone_views(task, tiles) if critics else ():
        for critic in critics:
            maps[critic.team][places] = critic.judge_strangers(observation)[:, 0].astype(float).round(2).tolist()
    return {team: values.tolist() for team, values in maps.items()}


def _lives(agents: Array, outcomes: Array, estimates: Array, share: int) -> tuple[Array, list[Life]]:
    """Which life was last born in each place at each frame, and the lives in the order of their birth."""
    births = np.argwhere((agents["alive"] == 1) & (agents["age"] == 0)).tolist()
    life_at, lives = np.full(agents.shape, -1), list[Life]()
    for life, (born, number) in enumerate(births):
        life_at[born:, number] = life  # until the next birth in that place
    for born, number in births:
        fatal = np.flatnonzero(outcomes["fate"][born:, number])
        span, death = slice(born, None), None
        if len(fatal):
            last = born + fatal[0]
            span, end = slice(born, last + 1), outcomes[last, number]
            killer = life_at[last, end["killer"]] if end["killer"] >= 0 else None
            cause = Fate(end["fate"]).name.lower()
            death = Death.model_validate({"cause": cause, "x": end["column"], "y": end["row"], "killer": killer})
        value = estimates[span, number]
        tracks = {name: agents[field][span, number].tolist() for name, field in _TRACKS.items()}
        value = value[np.isfinite(value)].round(1).tolist()
        lives.append(Life(population=number // share, born=born, value=value, death=death, **tracks))
    return life_at, lives
