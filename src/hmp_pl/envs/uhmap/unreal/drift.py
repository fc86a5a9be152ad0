"""Records episodes on a server, replays their requests on the native simulator, and measures the difference."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.compiler.memory import open_device
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.channel import Channel
from hmp_pl.envs.uhmap.endings import END_WORDS, EndReason
from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.scripts import SCRIPT_NUMBERS
from hmp_pl.envs.uhmap.step import Work
from hmp_pl.envs.uhmap.task.games import Games
from hmp_pl.envs.uhmap.task.settings import MAX_STEPS, TaskSettings, for_team
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.unreal.engine import UnrealEngine
from hmp_pl.envs.uhmap.unreal.exchange import MAX_EXCHANGE_BYTES, Exchange
from hmp_pl.envs.uhmap.unreal.framing import WireError
from hmp_pl.envs.uhmap.unreal.replies import Reply, read_reply
from hmp_pl.envs.uhmap.unreal.server.requests import read_agents, read_number, read_request
from hmp_pl.envs.uhmap.unreal.server.simulation import Simulation
from hmp_pl.envs.uhmap.world import WorldState
from hmp_pl.errors import UserError

POSITION_TOLERANCE = 1.0  # cm
HP_TOLERANCE = 0.1
# The two sides' dice cannot be made the same, so they are taken out of play. No sum of bonuses outweighs this.
_NEVER_DODGES = -1000.0
_NO_NEW_ORDERS = b'{"DataCmd":"step","StringActions":[]}'
_SHOWN_STEPS = (0, 1, 2, 5, 10, 20, 50, 100)


def record(settings: TaskSettings, *, episodes: int, seed: int) -> Exchange:
    """Scripts play on one server. An episode that the server fails to finish is played again."""
    units = {name: unit.model_copy(update={"dodge": _NEVER_DODGES}) for name, unit in settings.units.items()}
    scripts = tuple((names[0], "random") for names in settings.scripts)
    settings = settings.model_copy(update={"units": units, "num_envs": 1, "scripts": scripts})
    roster, messages = settings.roster(), list[tuple[bytes, bytes]]()
    with closing(UnrealEngine(settings, roster, listener=lambda *pair: messages.append(pair))) as engine:
        games = Games(settings, roster, Channel(open_device("cpu"), engine.state))
        for episode in range(episodes):
            start = len(messages)
            while not _play(engine, games, settings, streams.derive_seed(seed, "compare"), episode):
                del messages[start:]
            # Escaped quotes make a saved message up to a quarter longer.
            if 1.25 * sum(len(request) + len(reply) for request, reply in messages) > MAX_EXCHANGE_BYTES:
                raise UserError(f"the messages would pass {MAX_EXCHANGE_BYTES // 2**20} MiB; play {episode} episodes")
    server = (*settings.unreal.addresses, settings.unreal.executable)[0]
    rules = {
        "step_seconds": settings.step_seconds,
        "level": settings.level,
        "game_version": settings.assumptions.version,
    }
    return Exchange.parse({"env": settings.name, "server": str(server), "messages": messages} | rules)


def _play(engine: UnrealEngine, games: Games, settings: TaskSettings, seed: int, episode: int) -> bool:
    sheets, names = games.new_sheets(), [for_team(settings.scripts, team)[0] for team in range(len(settings.teams))]
    if episode % 2:  # so that every kind of order is given
        names[0] = "random"
    sheets.scripts[0] = [SCRIPT_NUMBERS[name] for name in names]
    games.seed(seed, first_world=episode)
    games.run(Work.DRAW, sheets)
    engine.reset(*games.drawn())
    while engine.state.end_reason[0] == EndReason.RUNNING:
        games.run(Work.ORDER, sheets)
        engine.step(games.channel.commands)
    return bool(engine.state.end_reason[0] != EndReason.LOST)


def _stronger_team(world: WorldState, roster: Roster) -> int:
    """An exchange does not hold its task's rules for a result, so survivors decide. A draw is -1."""
    teams = world.strengths(0, roster)
    return teams.index(max(teams)) if teams.count(max(teams)) == 1 else -1


@dataclass(frozen=True)
class _Course:
    """How an episode went on one side. The arrays start with a step axis."""

    alive: Array
    position: Array
    hp: Array
    objects: Array  # [object, 3], at the start
    winner: int  # -1 for a draw

    @classmethod
    def of(cls, replies: Iterator[Reply], roster: Roster) -> "_Course":
        world, steps = WorldState.allocate(1, len(roster), 0), []
        for reply in replies:
            reply.store(world, 0)
            steps.append((world.alive[0].copy(), world.position[0].copy(), world.hp[0].copy(), reply.objects[:, :3]))
            if reply.end_reason != EndReason.RUNNING:
                alive, position, hp, objects = zip(*steps, strict=True)
                winner = reply.winner if reply.winner >= 0 else _stronger_team(world, roster)
                return cls(np.array(alive), np.array(position), np.array(hp), objects[0], winner)
        raise WireError("it does not end")

    def summary(self) -> dict[str, Any]:
        lost = np.maximum(-np.diff(self.hp, axis=0), 0)  # a step's healing hides as much of its damage
        return {"length": len(self.hp) - 1, "damage": float(lost.sum(dtype=np.float64)), "winner": self.winner}


def _replay(messages: Sequence[tuple[bytes, bytes]], simulation: Simulation) -> tuple[_Course, _Course]:
    """The server's episode and the simulator's. If the simulator's lasts longer, its units keep their orders."""
    reset = read_request(messages[0][0])[0]
    agents = read_agents(reset.get("agentsettingarray", []))
    teams = [agent.team for agent in agents]
    numbers = range(len(set(teams)))
    if set(teams) != set(numbers):
        raise UserError("its teams are not numbered from 0")
    roster = Roster([[agent.unit for agent in agents if agent.team == team] for team in numbers])
    most_steps = min(max(int(read_number(reset, "TimeStepMax")), 1), MAX_STEPS)
    requests = itertools.chain((request for request, _ in messages), itertools.repeat(_NO_NEW_ORDERS, most_steps))
    server = _Course.of((read_reply(reply, teams, END_WORDS) for _, reply in messages), roster)
    return server, _Course.of(
        (read_reply(simulation.answer(request), teams, END_WORDS) for request in requests), roster
    )


def _gaps(server: _Course, native: _Course) -> tuple[Array, Array]:
    """[step, unit]: the distance between a unit's two places, NaN unless it lives in both; and that in hit points."""
    shared = slice(min(len(server.hp), len(native.hp)))
    apart = np.linalg.norm(server.position[shared] - native.position[shared], axis=2)
    both_alive = server.alive[shared] & native.alive[shared]
    return np.where(both_alive, apart, np.nan), np.abs(server.hp[shared] - native.hp[shared])


def _spread(gaps: Sequence[Array]) -> dict[str, float]:
    values = np.concatenate([gap[~np.isnan(gap)] for gap in gaps])
    return {"mean": float(values.mean()) if len(values) else 0.0, "max": float(values.max(initial=0))}


def measure(exchange: Exchange, assumptions: Assumptions) -> dict[str, Any]:
    """What `hmp-pl compare --json` prints."""
    simulation = Simulation(step_seconds=exchange.step_seconds, seed=0, assumptions=assumptions, level=exchange.level)
    commands = [str(read_request(request)[0].get("datacmd")).lower() for request, _ in exchange.messages]
    starts = sorted({0, *(index for index, command in enumerate(commands) if command == "reset")})
    episodes: list[dict[str, Any]] = []
    positions, hps, same_objects = [], [], True
    for number, (start, end) in enumerate(itertools.pairwise([*starts, len(commands)])):
        try:
            server, native = _replay(exchange.messages[start:end], simulation)
        except (UserError, WireError) as error:
            raise UserError(f"episode {number} of the exchange cannot be compared: {error}") from None
        position, hp = _gaps(server, native)
        drifted = np.flatnonzero(((position > POSITION_TOLERANCE) | (hp > HP_TOLERANCE)).any(axis=1))
        first = int(drifted[0]) if len(drifted) else None
        episodes.append({"first_drift_step": first, "server": server.summary(), "native": native.summary()})
        positions.append(position)
        hps.append(hp)
        # The first is the one that policies observe, and it differs between server versions.
        theirs, ours = server.objects[:1], native.objects[:1]
        same_objects &= len(theirs) == len(ours) and np.allclose(theirs, ours, rtol=0, atol=POSITION_TOLERANCE)

    def column(side: str, key: str) -> Array:
        return np.array([episode[side][key] for episode in episodes])

    def at(step: int, gaps: list[Array]) -> dict[str, float]:
        return _spread([gap[step : step + 1] for gap in gaps])

    same_outcomes = column("server", "winner") == column("native", "winner")
    same_lengths = column("server", "length") == column("native", "length")
    no_drift = all(episode["first_drift_step"] is None for episode in episodes)
    return {
        "env": exchange.env,
        "server": exchange.server,
        "matches": bool(no_drift and same_objects and same_outcomes.all() and same_lengths.all()),
        "position_drift": _spread(positions),
        "hp_drift": _spread(hps),
        "mean_damage": {side: float(column(side, "damage").mean()) for side in ("server", "native")},
        "mean_length": {side: float(column(side, "length").mean()) for side in ("server", "native")},
        "same_outcome_rate": float(same_outcomes.mean()),
        "same_first_object": bool(same_objects),
        "by_step": [
            {"step": step, "position_drift": at(step, positions), "hp_drift": at(step, hps)}
            for step in _SHOWN_STEPS
            if step < max(map(len, hps))
        ],
        "episodes": episodes,
    }
