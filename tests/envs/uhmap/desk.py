"""A task's rules on a made-up report, with no engine behind it."""

import numpy as np

from hmp_pl.compiler.memory import open_device
from hmp_pl.envs.uhmap.channel import Channel
from hmp_pl.envs.uhmap.levels import Prop
from hmp_pl.envs.uhmap.scripts import SCRIPT_NUMBERS
from hmp_pl.envs.uhmap.step import Work
from hmp_pl.envs.uhmap.task import rewards
from hmp_pl.envs.uhmap.task.games import Games
from hmp_pl.envs.uhmap.task.state import NO_SCRIPT
from hmp_pl.envs.uhmap.units.commands import Commands
from hmp_pl.envs.uhmap.world import WorldState


class Desk:
    """`spawn` holds the starts of each world's first episode."""

    def __init__(self, settings, world=None, num_envs=1):
        self.settings, self.roster, level = settings, settings.roster(), settings.arena
        self.world = world or WorldState.allocate(
            num_envs, len(self.roster), len(level.objects), level.count(Prop.FLAG)
        )
        self.games = Games(settings, self.roster, Channel(open_device("cpu"), self.world))
        self.sheets, self.commands = self.games.new_sheets(), self.games.channel.commands
        self.games.seed(0, 0)
        self.games.run(Work.DRAW | Work.OPEN, self.sheets)
        self.spawn = self.games.drawn()[1]

    def orders(self, team, script=None, actions=-1):
        """The team's orders, from a script or for actions that broadcast to [env, agent]."""
        members = self.roster.members[team]
        self.sheets.scripts[:, team], self.sheets.actions[:, members] = SCRIPT_NUMBERS.get(script, NO_SCRIPT), actions
        self.games.run(Work.ORDER, self.sheets)
        return Commands(*(array[:, members].copy() for array in vars(self.commands).values()))

    def observe(self, team):
        self.games.run(Work.OBSERVE << team, self.sheets)
        return self.sheets.observations[team]

    def judge(self):
        """The rewards, and the rankings of the worlds that have ended."""
        self.games.run(Work.JUDGE, self.sheets)
        step = self.sheets.step
        return rewards.team_reward(step, self.settings.reward), step.ranking[np.flatnonzero(step.ended)]
