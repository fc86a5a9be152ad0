"""Sets up a game between players that a user names."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from hmp_pl import streams
from hmp_pl.config import MAX_EPISODES
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, Player, ScriptPlayer
from hmp_pl.envs.catalogue import EnvSettings, open_env, sized_for_episodes
from hmp_pl.envs.protocol import Env, EnvSpec
from hmp_pl.envs.scripted import resolve_script
from hmp_pl.errors import UserError
from hmp_pl.evaluation.episodes import Outcomes, play_episodes
from hmp_pl.evaluation.trajectories import Trajectories
from hmp_pl.runs.players import Contestant, actor_for


def held_out_seed(seed: int) -> int:
    """Gives episodes that neither training nor the choice of `best.ckpt` has seen."""
    return streams.derive_seed(seed, "test")


def open_for_episodes(task: EnvSettings, episodes: int, threads: int = 1) -> Env:
    """The task, with a number of worlds that suits playing so many episodes."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"the number of episodes should be between 1 and {MAX_EPISODES:,}, got {episodes}")
    return open_env(sized_for_episodes(task, episodes), threads=threads)


def check_seats(task: EnvSettings, spec: EnvSpec, side: int, opponent: str | None) -> None:
    count = len(spec.teams)
    if not 0 <= side < count:
        raise UserError(f"side {side} is not a team of {task.name}, which has {count}, counted from 0")
    if opponent is not None and count == 1:
        raise UserError(f"{task.name} has one team, so there is no place for the opponent '{opponent}'")


def field_contestant(contestant: Contestant, spec: EnvSpec, team: int, task: str, *, greedy: bool) -> Player:
    """Refuses one that cannot play the team."""
    if (saved := contestant.saved) is None:
        return ScriptPlayer(resolve_script(contestant.name, spec, team))
    return NetworkPlayer(actor_for(saved, spec.teams[team], spec, task), greedy)


@dataclass(frozen=True)
class Contest:
    task: EnvSettings
    teams: Sequence[Contestant]
    side: int  # the team of the player under study
    sample: bool
    sample_alone: bool = False  # the player under study samples, whatever the others do

    @property
    def player(self) -> Contestant:
        """The one under study."""
        return self.teams[self.side]

    def samples(self, team: int) -> bool:
        return self.sample or (self.sample_alone and team == self.side)

    def plan(self, spec: EnvSpec) -> Plan:
        players = [
            field_contestant(contestant, spec, team, self.task.name, greedy=not self.samples(team))
            for team, contestant in enumerate(self.teams)
        ]
        return Plan.of(players)

    def play(self, *, episodes: int, seed: int, kept: Trajectories | None = None) -> Outcomes:
        with closing(open_for_episodes(self.task, episodes)) as env:
            match = kept.match_on(env) if kept else Match.on(env)
            return play_episodes(match, self.plan(env.spec), seed=held_out_seed(seed), episodes=episodes, kept=kept)
