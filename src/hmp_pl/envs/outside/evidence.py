"""Tells allies from rivals, by the returns of a few episodes of random play."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from hmp_pl.envs.outside.actions import ActionWriter
from hmp_pl.envs.outside.contract import Agent
from hmp_pl.envs.outside.games import is_turn_based, open_game
from hmp_pl.envs.outside.grouping import Groups, group_teams, names_leave_teams_open
from hmp_pl.envs.outside.patience import Call, Progress
from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.envs.protocol import Array
from hmp_pl.errors import UserError

# (episodes, steps), whichever comes first. Never seconds, since a run must find the same teams on every machine.
_ENOUGH = (32, 1_000)
_MOST = (256, 20_000)  # where the only other way is to refuse
_LEAST_EPISODES = 4
_LONG_EPISODE = 1_000  # not `env.max_steps`, which must not change the teams
_SHORT_EPISODE = 250  # where the names give an answer, which is seldom overturned

_found: dict[str, Groups] = {}  # a command opens its environment several times


def _same(first: Array, second: Array | float) -> bool:
    return np.allclose(first, second, rtol=1e-6, atol=1e-9)


def _all_share(returns: Array) -> bool:
    """`returns` is [episode, player]. Equal returns that never vary may be draws, or the cost of time."""
    return _same(returns, returns[:, :1]) and not _same(returns, returns[0, 0])


def _are_rivals(returns: Array) -> bool:
    """They divide a fixed sum, or someone wins now and then and never all at once."""
    if _same(returns, returns[:, :1]):
        return False
    totals, gains = returns.sum(axis=1), returns > 0
    divide_a_sum = _same(totals, totals[0]) and not _same(returns, returns[:1])
    return divide_a_sum or bool(gains.any() and not gains.all(axis=1).any())


def _alliances(returns: Array) -> Groups:
    """Players who always earn the same. Losing together is not enough, since all but one do in a free-for-all."""
    if _all_share(returns):
        return [list(range(returns.shape[1]))]
    leads = ((returns == returns.max(axis=1, keepdims=True)) & (returns > returns.min(axis=1, keepdims=True))).any(0)
    groups: Groups = []
    for player in range(returns.shape[1]):
        allies = (group for group in groups if leads[player] and _all_share(returns[:, [group[0], player]]))
        if (group := next(allies, None)) is None:
            groups.append([player])
        else:
            group.append(player)
    return groups


@contextmanager
def _global_generators_seeded() -> Iterator[None]:
    """Many environments draw from these whatever their seed."""
    plain, numpy = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(numpy)


def _random_play(
    env: Any, writers: Mapping[Agent, ActionWriter], max_steps: int, progress: Progress
) -> Iterator[tuple[Array, tuple[int, int]]]:
    """After each episode: all returns [episode, agent], and the numbers of episodes and steps so far."""
    game, rng, steps = open_game(env, writers), np.random.default_rng(0), 0
    rows: list[list[float]] = []
    while True:
        progress.begin(Call.RESET)
        frame, returns = game.reset(len(rows)), dict.fromkeys(writers, 0.0)
        last_step = steps + max_steps
        while frame.alive and steps < last_step:
            actions = {
                agent: writers[agent].at_random(frame.observations.get(agent), frame.infos.get(agent), rng)
                for agent in frame.to_act
            }
            progress.begin(Call.STEP)
            frame, steps = game.step(actions), steps + 1
            for agent, reward in frame.rewards.items():
                returns[agent] += reward
        rows.append(list(returns.values()))
        yield np.array(rows), (len(rows), steps)


def _reached(spent: tuple[int, int], budget: tuple[int, int]) -> bool:
    return spent[0] >= budget[0] or (spent[1] >= budget[1] and spent[0] >= _LEAST_EPISODES)


def _merged(named: Groups, trial: Iterator[tuple[Array, tuple[int, int]]]) -> Groups:
    while True:
        by_agent, spent = next(trial)
        returns = np.stack([by_agent[:, team].mean(axis=1) for team in named], axis=1)
        if not any(_same(returns[:, one], returns[:, other]) for one in range(len(named)) for other in range(one)):
            return named
        if _reached(spent, _ENOUGH):
            return [sorted(agent for team in allies for agent in named[team]) for allies in _alliances(returns)]


def _decided(name: str, names: Sequence[str], trial: Iterator[tuple[Array, tuple[int, int]]]) -> Groups:
    while True:
        returns, spent = next(trial)
        if not _reached(spent, _ENOUGH):
            continue
        if _all_share(returns) or _are_rivals(returns):
            return _alliances(returns)
        is_blank = _same(returns, returns[0, 0])
        if _reached(spent, _MOST) or (not is_blank and spent[0] >= _ENOUGH[0]):
            found = "never varied" if is_blank else "were neither shared nor opposed"
            raise UserError(
                f"{name}: cannot tell whether {', '.join(names)[:200]} are allies or rivals, since their returns in "
                f"{spent[0]} random episodes {found}; set env.teams=together or env.teams=apart"
            )


def find_teams(
    env: Any,
    writers: Mapping[Agent, ActionWriter],
    names: Sequence[str],
    settings: PettingZooSettings,
    progress: Progress,
) -> Groups:
    """`writers` has one for each agent, with its own heads alone."""
    turn_based = is_turn_based(env)
    named = group_teams(names, settings.teams, turn_based=turn_based)
    if not settings.infers_teams or len(named) == 1:
        return named
    key = f"{names} {settings.model_dump_json(include={'id', 'kwargs', 'api', 'empty_mask'})}"
    if key not in _found:
        with _global_generators_seeded():
            if names_leave_teams_open(names, turn_based=turn_based):
                _found[key] = _decided(settings.id, names, _random_play(env, writers, _LONG_EPISODE, progress))
            else:
                _found[key] = _merged(named, _random_play(env, writers, _SHORT_EPISODE, progress))
    return _found[key]
