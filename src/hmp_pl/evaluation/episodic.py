"""Scores by wins and returns, which suits any environment whose episodes end."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.catalogue import EnvSettings
from hmp_pl.evaluation.contest import Contest
from hmp_pl.evaluation.episodes import play_episodes
from hmp_pl.evaluation.intervals import mean_interval, wilson_interval
from hmp_pl.evaluation.scoring import Result, describe_contest
from hmp_pl.evaluation.tournament import play_tournament
from hmp_pl.evaluation.trajectories import Trajectories

_RESULTS = {0: "win", 1: "loss", -1: "draw"}


class EpisodicScoring:
    unit = "episodes"
    default_episodes = 1000
    default_tournament_episodes = 128  # for each pair on each side
    tournament = staticmethod(play_tournament)

    def without_opponent(self, contest: Contest) -> Contest:
        return contest

    def score(self, contest: Contest, *, episodes: int, seed: int, keep: bool = False) -> Result:
        result = _play(contest, episodes, seed, keep)
        saved = contest.player.saved
        meets_network = any(other.saved for team, other in enumerate(contest.teams) if team != contest.side)
        if contest.sample or not (saved and saved.checkpoint.config.is_exploiter and meets_network):
            return result
        # Either way of playing shows that the target can be beaten, and one often fails where the other succeeds.
        ways = {"greedy": result, "sampled": _play(replace(contest, sample_alone=True), episodes, seed, keep)}
        best = max(ways.values(), key=lambda one: one.document["win_rate"])
        both = {f"{way}_win_rate": one.document["win_rate"] for way, one in ways.items()}
        return replace(best, document=best.document | both | {"exploiter_env_steps": saved.checkpoint.env_steps})

    def metrics(
        self, task: EnvSettings, match: Match, plan: Plan, teams: Sequence[int], *, episodes: int, seed: int
    ) -> dict[str, float]:
        outcomes = play_episodes(match, plan, seed=seed, episodes=episodes)
        return {
            f"eval/{match.worlds.spec.headline}": float(outcomes.score[:, teams].mean()),
            "eval/return": float(outcomes.returns[:, teams].mean()),
            "eval/episode_length": float(outcomes.length.mean()),
        }


def _play(contest: Contest, episodes: int, seed: int, keep: bool) -> Result:
    kept = Trajectories(contest.side) if keep else None
    outcomes = contest.play(episodes=episodes, seed=seed, kept=kept)
    ranks, returns = outcomes.ranking[:, contest.side], outcomes.returns[:, contest.side]
    wins = float((ranks == 0).sum())
    document = describe_contest(contest, [contest.side], episodes=episodes, seed=seed) | {
        "win_rate": wins / episodes,
        "win_rate_interval": list(wilson_interval(wins, episodes)),
        "draw_rate": float((ranks < 0).mean()),
        "mean_return": float(returns.mean()),
        "mean_return_interval": list(mean_interval(returns)),
        "mean_length": float(outcomes.length.mean()),
    }
    columns = zip(ranks.tolist(), returns.tolist(), outcomes.length, outcomes.end_reasons, strict=True)
    rows = (
        [episode, _RESULTS[rank], int(rank == 0), round(total, 6), length, reason]
        for episode, (rank, total, length, reason) in enumerate(columns)
    )
    header = ["episode", "result", "win", "return", "length", "end_reason"]
    by_episode = {"returns": returns, "ranking": ranks, "end_reasons": outcomes.end_reasons.astype(str)}
    return Result(document, itertools.chain([header], rows), kept.arrays() | by_episode if kept else None)
