"""Looks in finished episodes for what makes their score misleading, such as one that is zero whatever is learned."""

import sys
from collections.abc import Sequence

import numpy as np

from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.envs.outside.worlds import Ending
from hmp_pl.envs.protocol import EnvSpec
from hmp_pl.errors import UserError

_EPISODES = 16


class Audit:
    def __init__(self, settings: PettingZooSettings, spec: EnvSpec) -> None:
        self._name, self._agents = settings.id, spec.teams[0].agent_names
        self._may_cancel = settings.infers_teams and len(spec.teams) == 1
        self._may_cut_unasked = settings.max_steps is None
        self._winners: list[int] = []
        self._episodes = 0
        self._played: set[str] = set()
        self._paid: set[str] = set()

    def see(self, endings: Sequence[Ending]) -> None:
        for ending in endings:
            if self._episodes < _EPISODES:
                self._note_the_unpaid(ending)
            if self._may_cancel:
                self._refuse_rivals_in_one_team(ending)
            if self._may_cut_unasked and ending.reason == "max_steps":
                self._note_the_cut(ending)

    def _note_the_cut(self, ending: Ending) -> None:
        self._may_cut_unasked = False
        print(
            f"{self._name}: an episode had not ended after {ending.length:,} steps, so it was truncated; "
            "set env.max_steps to allow more or fewer",
            file=sys.stderr,
        )

    def _note_the_unpaid(self, ending: Ending) -> None:
        """The API lets `rewards` leave an agent out, so this is no error."""
        self._episodes += 1
        self._played.update(ending.played)
        self._paid.update(ending.earned)
        if self._episodes == _EPISODES and (unpaid := sorted(self._played - self._paid)):
            print(
                f"{self._name}: rewards had no entry for {', '.join(unpaid)[:200]} in {_EPISODES} episodes, "
                "which counts as 0",
                file=sys.stderr,
            )

    def _refuse_rivals_in_one_team(self, ending: Ending) -> None:
        returns = np.array([ending.earned.get(agent, 0.0) for agent in self._agents])
        if abs(returns.sum()) > 1e-6 * np.abs(returns).sum():
            self._may_cancel = False
        elif returns.any():
            self._winners.append(int(returns.argmax()))
            if len(self._winners) >= _EPISODES and len(set(self._winners)) > 1:
                raise UserError(
                    f"{self._name}: the returns of {', '.join(self._agents)[:200]} cancel out, so as one team they "
                    "always score 0; set env.teams=apart, or lists of names such as [[red_*],[blue_*]]"
                )
