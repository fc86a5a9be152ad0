"""Cross-play: every pair of players, on both sides."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

import numpy as np
from tqdm import tqdm

from hmp_pl import streams
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan, Player, ScriptPlayer
from hmp_pl.envs.catalogue import EnvSettings
from hmp_pl.envs.protocol import EnvSpec, match_points
from hmp_pl.errors import NotAllowed, UserError
from hmp_pl.evaluation.contest import field_contestant, held_out_seed, open_for_episodes
from hmp_pl.evaluation.episodes import Outcomes, play_episodes
from hmp_pl.evaluation.intervals import wilson_interval
from hmp_pl.league.ratings import rate_players
from hmp_pl.runs.names import split_player
from hmp_pl.runs.players import Contestant, SavedActor, find_contestant

MAX_PLAYERS = 32
MAX_TOTAL_EPISODES = 10_000_000
_SIDES = (0, 1)


@dataclass(frozen=True)
class Entrant:
    """A run with several learners is another contestant on each side, and a league member may exist on only one."""

    name: str
    contestants: Mapping[int, Contestant]  # by side
    refusals: Mapping[int, str]  # why a side is missing

    @classmethod
    def find(cls, name: str) -> Self:
        contestants, refusals = {}, {}
        for side in _SIDES:
            try:
                contestants[side] = find_contestant(name, side)
            except NotAllowed:
                raise
            except UserError as error:
                refusals[side] = str(error)
        if not contestants:
            raise UserError(refusals[0])
        return cls(name, contestants, refusals)

    @property
    def saved(self) -> SavedActor | None:
        return next(iter(self.contestants.values())).saved


@dataclass(frozen=True)
class RatedPlayer:
    player: str
    sides: list[int]
    rating: float
    rating_interval: tuple[float, float]


@dataclass(frozen=True)
class Score:
    """How `player` did against `opponent`, on the given sides together."""

    player: str
    opponent: str
    sides: list[int]
    episodes: int
    wins: int
    draws: int
    losses: int
    win_rate: float
    win_rate_interval: tuple[float, float]
    draw_rate: float
    mean_return: float

    @classmethod
    def of(cls, player: str, opponent: str, by_side: Mapping[int, Outcomes]) -> Self:
        ranks = np.concatenate([outcomes.ranking[:, side] for side, outcomes in by_side.items()])
        returns = np.concatenate([outcomes.returns[:, side] for side, outcomes in by_side.items()])
        episodes, wins, draws = len(ranks), int((ranks == 0).sum()), int((ranks < 0).sum())
        counts = (episodes, wins, draws, episodes - wins - draws)
        rates = (wins / episodes, wilson_interval(wins, episodes), draws / episodes)
        return cls(player, opponent, sorted(by_side), *counts, *rates, float(returns.mean()))


@dataclass(frozen=True)
class Tournament:
    episodes: int  # in each game
    players: list[RatedPlayer]  # best first
    pairs: list[Score]  # both sides together, once from each player's view
    games: list[Score]  # from the view of team 0
    notes: list[str]


def find_entrants(names: Sequence[str]) -> list[Entrant]:
    if not 2 <= len(names) <= MAX_PLAYERS:
        way_out = "; `hmp-pl eval` scores a single one" if len(names) < 2 else ""
        raise UserError(f"a tournament takes 2 to {MAX_PLAYERS} players, got {len(names)}{way_out}")
    return [Entrant.find(name) for name in names]


def play_tournament(
    entrants: Sequence[Entrant], task: EnvSettings, *, episodes: int, seed: int, sample: bool
) -> Tournament:
    with closing(open_for_episodes(task, episodes)) as env:
        if len(env.spec.teams) != len(_SIDES):
            raise UserError(f"a tournament needs a task of two teams, and {task.name} has {len(env.spec.teams)}")
        notes = list[str]()
        fielded = [_field(entrant, env.spec, task, sample, notes) for entrant in entrants]
        refuse_repeats(entrants, fielded)
        plans = {
            (first, second): Plan.of([fielded[first][0], fielded[second][1]])
            for first, second in _schedule(entrants, fielded, episodes)
        }
        games = {
            pair: play_episodes(Match.on(env), plans[pair], seed=held_out_seed(seed), episodes=episodes)
            for pair in tqdm(plans, unit="game", leave=False, disable=None)  # only on a terminal
        }
    if any(len(sides) == 1 for sides in fielded):
        notes.append("Some pairs did not meet on both sides, so the ratings include any advantage that a side has.")
    if env.spec.headline != "win_rate":
        notes.append(
            f"{task.name} is scored by {env.spec.headline}, so wins may say little; see mean_return in --json."
        )

    names = [entrant.name for entrant in entrants]
    points = [match_points(outcomes.ranking[:, 0]) for outcomes in games.values()]
    ratings = rate_players(list(games), points, np.random.default_rng(streams.derive_seed(seed, "bootstrap")))
    standings = [
        RatedPlayer(name, sorted(sides), rating, (low, high))
        for name, sides, (rating, low, high) in zip(names, fielded, ratings.tolist(), strict=True)
    ]
    return Tournament(
        episodes,
        players=sorted(standings, key=lambda standing: -standing.rating),
        pairs=list(_pair_scores(names, games)),
        games=[Score.of(names[first], names[second], {0: games[first, second]}) for first, second in games],
        notes=notes,
    )


def _field(entrant: Entrant, spec: EnvSpec, task: EnvSettings, sample: bool, notes: list[str]) -> dict[int, Player]:
    """On each side that it can play."""
    players, refusals = {}, dict(entrant.refusals)
    for side, contestant in entrant.contestants.items():
        try:
            players[side] = field_contestant(contestant, spec, side, task.name, greedy=not sample)
        except UserError as error:
            refusals[side] = str(error)
            continue
        if (saved := contestant.saved) and _own_number(task, side) != _own_number(
            saved.checkpoint.config.env, saved.team
        ):
            notes.append(
                f"As team {side}, '{entrant.name}' sees other unit and team numbers than it learned with, "
                "because of env.observation.absolute_ids."
            )
    if not players:
        reasons = "; ".join(dict.fromkeys(refusals.values()))
        raise UserError(f"'{entrant.name}' can play neither side: {reasons}. Leave it out, or choose another --env")
    notes += [f"'{entrant.name}' plays only team {1 - side}: {reason}." for side, reason in refusals.items()]
    return players


def _own_number(task: EnvSettings, team: int) -> int:
    """The number by which the team knows itself."""
    return team if task.by_key().get("observation.absolute_ids") else 0


def refuse_repeats(entrants: Sequence[Entrant], fielded: Sequence[Mapping[int, Player]]) -> None:
    """One player can go by several names: a run and its best.ckpt, or `standard` and the script that it stands for."""
    seen: dict[object, str] = {}
    for entrant, sides in zip(entrants, fielded, strict=True):
        identity: object = tuple((side, one.name) for side, one in sides.items() if isinstance(one, ScriptPlayer))
        if entrant.saved:
            identity = entrant.saved.checkpoint.path.resolve(), split_player(entrant.name)[1]
        if identity in seen:
            raise UserError(f"'{seen[identity]}' and '{entrant.name}' are the same player; give each once")
        seen[identity] = entrant.name


def _schedule(
    entrants: Sequence[Entrant], fielded: Sequence[Mapping[int, Player]], episodes: int
) -> list[tuple[int, int]]:
    """The players of team 0 and team 1 in each game."""
    pairs = itertools.permutations(range(len(fielded)), 2)
    games = [(first, second) for first, second in pairs if 0 in fielded[first] and 1 in fielded[second]]
    if not games:
        (side,) = fielded[0]
        raise UserError(
            f"all {len(entrants)} players fit only team {side}, so none can meet; "
            f"add a script, or a run that learned team {1 - side}"
        )
    if len(games) * episodes > MAX_TOTAL_EPISODES:
        raise UserError(
            f"{len(games)} games of {episodes:,} episodes are over the limit of {MAX_TOTAL_EPISODES:,} in all; "
            "lower --episodes"
        )
    return games


def _pair_scores(names: Sequence[str], games: Mapping[tuple[int, int], Outcomes]) -> Iterator[Score]:
    for player, opponent in itertools.permutations(range(len(names)), 2):
        seatings = {0: (player, opponent), 1: (opponent, player)}
        if by_side := {side: games[pair] for side, pair in seatings.items() if pair in games}:
            yield Score.of(names[player], names[opponent], by_side)
