"""Lets one policy train on both sides of a two-team game."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from hmp_pl import streams
from hmp_pl.datamodules.rollout.dice import world_keys
from hmp_pl.datamodules.rollout.saving import restore_tensors, saved_tensors
from hmp_pl.datamodules.rollout.worlds import Feedback, Moves, Outcome, Worlds
from hmp_pl.envs.observation import Observation


class DrawnSides:
    """Its teams are seats, and each episode draws which of the inner teams a seat plays.

    So a policy keeps one seat, and acts in all its worlds with one call. The two teams' specs must fit each other.
    """

    def __init__(self, inner: Worlds) -> None:
        self._inner, self.num_envs, self.device, self.on_host = inner, inner.num_envs, inner.device, inner.on_host
        self.configure, self.play_only, self.end_word = inner.configure, inner.play_only, inner.end_word
        shared = tuple(name for name in inner.spec.scripts_of(0) if name in inner.spec.scripts_of(1))
        self.spec = replace(inner.spec, scripts=(shared, shared))
        self._keys, self._episodes = torch.zeros(2, self.num_envs, dtype=torch.int64, device=self.device)
        self._places = torch.arange(2 * self.num_envs, device=self.device).view(2, -1)
        self._sources = self._places.clone()  # [seat, env]: rows of the two teams' tensors, laid end to end
        self._views: list[Observation[Tensor]] = []  # of the seats, for the present step

    def _draw(self) -> None:
        # The first draw of a key is under a half if its top bit is clear.
        swapped = streams.mix(streams.mix(self._keys, self._episodes), 0) >= 0
        torch.where(swapped, self._places.flip(0), self._places, out=self._sources)
        self._views = []

    def _swap(self, first: Tensor, second: Tensor) -> tuple[Tensor, ...]:
        """From the teams' tensors [env, ...] to the seats', or back."""
        return torch.cat([first, second]).index_select(0, self._sources.flatten()).chunk(2)

    def _swap_views(self, first: Observation[Tensor], second: Observation[Tensor]) -> list[Observation[Tensor]]:
        blocks = {name: self._swap(block, getattr(second, name)) for name, block in first.blocks.items()}
        return [Observation(**{name: both[seat] for name, both in blocks.items()}) for seat in (0, 1)]

    def reset(self, seed: int, first_world: int) -> None:
        self._inner.reset(seed, first_world)
        self._keys.copy_(world_keys(seed, "sides", first_world, self.num_envs))
        self._episodes.zero_()
        self._draw()

    def observe(self, team: int) -> Observation[Tensor]:
        self._views = self._views or self._swap_views(self._inner.observe(0), self._inner.observe(1))
        return self._views[team]

    def forget_views(self) -> None:
        self._views = []

    def step(self, moves: Sequence[Moves]) -> Outcome:
        outcome = self._inner.step(self._of_teams(*moves))
        first, second = outcome.teams
        # A team without a final observation has no truncated agent, so the other's can stand in for it.
        finals = [team.final_observation for team in outcome.teams if team.final_observation]
        columns: list[Sequence[Any]] = list(map(self._swap, first[:3], second[:3]))
        if finals:
            columns.append(self._swap_views(finals[0], finals[-1]))
        results = torch.stack(self._swap(*outcome.results.unbind(1)), dim=1)
        others = [list(self._swap(*kind)) for kind in outcome.other_rewards]
        self._episodes += outcome.restarted
        self._draw()
        teams = [Feedback(*one) for one in zip(*columns, strict=True)]
        return replace(outcome, teams=teams, results=results, other_rewards=others)

    def _of_teams(self, first: Moves, second: Moves) -> list[Moves]:
        def swap(own: Any, other: Any) -> Sequence[Any]:
            if own is None and other is None:
                return None, None
            return self._swap(*(torch.zeros_like(b) if a is None else a for a, b in ((own, other), (other, own))))

        names = sorted({*first.scripted, *second.scripted})
        scripted = {name: swap(first.scripted.get(name), second.scripted.get(name)) for name in names}
        return [
            Moves(actions, {name: both[team] for name, both in scripted.items()})
            for team, actions in enumerate(swap(first.actions, second.actions))
        ]

    def state_dict(self) -> dict[str, Any]:
        return {"env": self._inner.state_dict(), **saved_tensors(keys=self._keys, episodes=self._episodes)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        restore_tensors(state, keys=self._keys, episodes=self._episodes)
        self._inner.load_state_dict(state["env"])
        self._draw()
