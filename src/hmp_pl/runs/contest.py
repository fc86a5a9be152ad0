"""Sets up a game between players that a user names."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from hmp_pl import streams
from hmp_pl.config import MAX_EPISODES
from hmp_pl.datamodules.evaluation import Outcomes, play_episodes
from hmp_pl.datamodules.match import NetworkPlayer, Plan, Player, ScriptPlayer
from hmp_pl.envs.protocol import EnvSpec
from hmp_pl.envs.uhmap.env import BattleEnv
from hmp_pl.envs.uhmap.settings import BattleSettings
from hmp_pl.errors import UserError
from hmp_pl.league.lineups import FixedCasting, Lineup
from hmp_pl.runs.players import Contestant, require_fit

_MAX_ENVS = 256


def held_out_seed(seed: int) -> int:
    """Gives episodes that neither training nor the choice of `best.ckpt` has seen."""
    return streams.derive_seed(seed, "test")


def open_for_episodes(task: BattleSettings, episodes: int, threads: int = 1) -> BattleEnv:
    """The task, with a number of worlds that suits playing so many episodes."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"the number of episodes should be between 1 and {MAX_EPISODES:,}, got {episodes}")
    most = min(_MAX_ENVS, task.max_envs) if task.backend == "native" else task.num_envs
    if task.backend == "native" or not task.unreal.address:
        task = task.model_copy(update={"num_envs": min(episodes, most)})
    return BattleEnv(task, threads=threads)


@dataclass(frozen=True)
class Contest:
    task: BattleSettings
    teams: Sequence[Contestant]
    side: int  # the team of the player under study
    sample: bool

    def plan(self, spec: EnvSpec) -> Plan:
        """Each team's policy id is its number."""
        players: dict[int, Player] = {}
        for team, (contestant, team_spec) in enumerate(zip(self.teams, spec.teams, strict=True)):
            if (saved := contestant.saved) is None:
                players[team] = ScriptPlayer(contestant.name)
            else:
                require_fit(saved.checkpoint, saved.spec, team_spec, self.task.name)
                players[team] = NetworkPlayer(saved.actor, greedy=not self.sample)
        lineups = [Lineup.fixed(1, team_spec.num_types, team) for team, team_spec in enumerate(spec.teams)]
        return Plan(players, FixedCasting(lineups))

    def play(self, *, episodes: int, seed: int) -> Outcomes:
        with closing(open_for_episodes(self.task, episodes)) as env:
            return play_episodes(env, self.plan(env.spec), seed=held_out_seed(seed), episodes=episodes)
