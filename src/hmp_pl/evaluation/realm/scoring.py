"""Scores players of the realm by a census of their agents' lives."""

import itertools
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from hmp_pl.config.opponents import LearningOpponent
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.realm.settings import RealmSettings
from hmp_pl.errors import UserError
from hmp_pl.evaluation.contest import Contest, held_out_seed, open_for_episodes
from hmp_pl.evaluation.realm.lifetimes import take_census
from hmp_pl.evaluation.realm.tournament import play_merged_realm
from hmp_pl.evaluation.scoring import Result, describe_contest
from hmp_pl.runs.players import populations_of


class LifetimeScoring:
    unit = "realms"
    default_episodes = default_tournament_episodes = 16  # each holds hundreds of lives
    tournament = staticmethod(play_merged_realm)

    def without_opponent(self, contest: Contest) -> Contest:
        """A player has every population, unless it trained among scripts."""
        if (saved := contest.player.saved) and not isinstance(saved.checkpoint.config.opponent, LearningOpponent):
            return contest
        own = populations_of(contest.player)
        return replace(contest, teams=[own[team % len(own)] for team in range(len(contest.teams))])

    def score(self, contest: Contest, *, episodes: int, seed: int, keep: bool = False) -> Result:
        task = contest.task
        assert isinstance(task, RealmSettings)
        if keep:
            raise UserError(f"{task.name} never ends, so it has no episodes for --save-episodes")
        with closing(open_for_episodes(task, episodes)) as env:
            taken = take_census(
                Match.on(env), contest.plan(env.spec), task.census, seed=held_out_seed(seed), worlds=episodes
            )
        teams = [team for team, other in enumerate(contest.teams) if other.name == contest.player.name]
        mean = taken.mean(teams)
        interval = mean.interval and list(mean.interval)
        document = describe_contest(contest, teams, episodes=episodes, seed=seed) | {
            "lifetime": mean.value,
            "lifetime_interval": interval,
            "lives": taken.count(teams),
            "max_age": task.census.max_age,
            "outlasted_share": taken.outlasted_share(teams),
            "populations": [
                {"population": team, "player": one.name, "lifetime": taken.mean([team]).value}
                for team, one in enumerate(contest.teams)
            ],
            "mean_return": mean.value,
            "mean_return_interval": interval,
        }
        header = ["episode", "population", "player", "lives", "ticks", "outlasted"]
        rows = (
            [realm, team, one.name, taken.lives[realm, team], taken.ticks[realm, team], taken.outlasted[realm, team]]
            for realm in range(episodes)
            for team, one in enumerate(contest.teams)
        )
        return Result(document, itertools.chain([header], rows))

    def metrics(
        self, task: RealmSettings, match: Match, plan: Plan, teams: Sequence[int], *, episodes: int, seed: int
    ) -> dict[str, float]:
        """The plain keys are over the lives of all the teams, and so rank the whole run."""
        taken, key = (
            take_census(match, plan, task.census, seed=seed, worlds=episodes),
            f"eval/{match.worlds.spec.headline}",
        )
        return {
            **{f"team{team}/{key}": taken.mean([team]).value for team in teams},
            **dict.fromkeys([key, "eval/return"], taken.mean(teams).value),
            "eval/outlasted_share": taken.outlasted_share(teams),
        }
