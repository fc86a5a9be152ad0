"""Some of the worlds, played in this process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.observation import EMPTY_SLOT, Observation
from hmp_pl.envs.outside.contract import Agent, Breach, blaming
from hmp_pl.envs.outside.games import Frame, longest_episode, open_game
from hmp_pl.envs.outside.grouping import Groups
from hmp_pl.envs.outside.gymnasium_loading import make_gymnasium_env
from hmp_pl.envs.outside.layout import Layout, Seat
from hmp_pl.envs.outside.loading import make_pettingzoo_env
from hmp_pl.envs.outside.patience import Call, Progress
from hmp_pl.envs.outside.settings import GymnasiumSettings, PettingZooSettings
from hmp_pl.envs.protocol import Array

Views = list[Observation[Array]]  # one for each team


@dataclass(frozen=True)
class Ending:
    world: int
    returns: Array  # [team]: the mean over its agents, or the sum if the settings say so
    penalties: Array  # [team]: the part of that which is ours, for illegal moves
    length: int
    reason: str
    played: list[str]  # the agents that took part
    earned: dict[str, float]  # by those that `rewards` named


@dataclass
class Report:
    """What a reset or a step led to. The lists of arrays have one for each team, [env, agent]."""

    views: Views
    reward: list[Array]
    truncated: list[Array]
    final_views: Views | None = None  # filled in for the worlds where an agent was truncated
    endings: list[Ending] = field(default_factory=list)


def _make(settings: PettingZooSettings) -> Any:
    return make_gymnasium_env(settings) if isinstance(settings, GymnasiumSettings) else make_pettingzoo_env(settings)


def read_layout(settings: PettingZooSettings, progress: Progress, groups: Groups | None = None) -> Layout:
    progress.begin(Call.START)
    env = _make(settings)
    try:
        with blaming(settings.id):
            return Layout(env, settings, progress, groups)
    finally:
        progress.begin(Call.CLOSE)
        _close(env)


def _close(env: Any) -> None:
    with suppress(Exception):  # it may be broken already, and that error is the one to report
        env.close()


class _World:
    def __init__(self, settings: PettingZooSettings, layout: Layout, index: int, progress: Progress) -> None:
        self._settings, self._layout, self._index, self._progress = settings, layout, index, progress
        progress.begin(Call.START, index)
        self.game = open_game(_make(settings), layout.seats, layout.num_state_features)

    def reset(self, key: int, report: Report) -> None:
        self._key, self._episodes = key, 0
        self._begin(report)

    def _begin(self, report: Report) -> None:
        self._progress.begin(Call.RESET, self._index)
        self._frame = self.game.reset(int(streams.fold(self._key, self._episodes)[0]) >> 33)
        self._episodes += 1
        self._steps = 0
        self._most_steps = self._settings.max_steps or longest_episode(self.game.env, len(self._layout.seats))
        self._last_seen: dict[Agent, Any] = {}
        self._last_legal: dict[Agent, Array] = {}
        self._earned: dict[str, float] = {}
        self._returns, self._penalties = np.zeros((2, len(report.views)))
        self._show(self._frame, self._frame.alive, report.views)

    def step(self, picks: Sequence[Any], report: Report) -> None:
        """`picks` are lists, [team][env][agent][head]."""
        layout, world = self._layout, self._index
        self._progress.begin(Call.STEP, world)
        frame = self._frame = self._play(picks, report)
        self._steps += 1
        for agent, reward in frame.rewards.items():
            seat = layout.seats[agent]
            if reward:
                report.reward[seat.team][world, slice(None) if self._settings.shares_rewards else seat.index] += reward
                self._returns[seat.team] += reward
            self._earned[seat.name] = self._earned.get(seat.name, 0.0) + reward
        is_overdue = bool(frame.alive) and self._steps >= self._most_steps
        if truncated := frame.truncated + frame.alive if is_overdue else frame.truncated:
            report.final_views = report.final_views or layout.blank(len(report.views[0].alive))
            self._show(frame, frame.truncated + frame.alive, report.final_views)
            for seat in map(layout.seats.__getitem__, truncated):
                report.truncated[seat.team][world, seat.index] = True
        if frame.alive and not is_overdue:
            self._show(frame, frame.alive, report.views)
            return
        sizes = [1 if self._settings.sums_returns else team.num_agents for team in layout.spec.teams]
        reason = "max_steps" if is_overdue else "truncated" if truncated else "terminated"
        returns = (self._returns + self._penalties) / sizes
        played = [layout.seats[agent].name for agent in self._last_seen]
        report.endings.append(
            Ending(world, returns, self._penalties / sizes, self._steps, reason, played, self._earned)
        )
        self._begin(report)

    def _play(self, picks: Sequence[Any], report: Report) -> Frame:
        layout, actions = self._layout, {}
        for agent in self._frame.to_act:
            seat = layout.seats[agent]
            own = picks[seat.team][self._index][seat.index]
            if self._settings.illegal == "penalise" and (instead := self._instead_of(own, agent)):
                report.reward[seat.team][self._index, seat.index] += self._settings.illegal_reward
                self._penalties[seat.team] += self._settings.illegal_reward
                if layout.turn_based:  # nothing happens, and the agent tries again
                    return replace(self._frame, rewards={}, truncated=[], interrupted=[])
                own = instead
            actions[agent] = seat.writer.action(own)
        return self.game.step(actions)

    def _instead_of(self, picks: Sequence[float], agent: Agent) -> list[float] | None:
        """What replaces the move, if it is illegal."""
        seat = self._layout.seats[agent]
        heads = self._layout.spec.teams[seat.team].heads
        legal = np.zeros(sum(head.size for head in heads), np.bool_)
        seat.writer.fill_legal(self._frame.observations[agent], self._frame.infos.get(agent), legal)
        used = [head.used_with is None or picks[0] in head.used_with for head in heads]
        if seat.writer.allows(picks, legal, used):
            return None
        return seat.writer.idle(self._settings.idle_action, legal, len(heads))

    def _show(self, frame: Frame, agents: Sequence[Agent], views: Views) -> None:
        world, to_act = self._index, set(frame.to_act)
        if frame.state is not None:
            for view in views:
                view.state[world] = frame.state
        for agent in agents:
            seat = self._layout.seats[agent]
            view, place, seen = views[seat.team], (world, seat.index), frame.observations.get(agent)
            view.alive[place] = True
            if view.waiting is not None:
                has_turn = agent in to_act or agent in frame.interrupted
                view.waiting[place], view.own[place][-1] = not has_turn, has_turn
            if agent not in to_act:
                self._show_bystander(agent, seen, view)
                if agent in frame.interrupted:
                    self._show_final_mask(agent, frame, view.legal[place])
                continue
            if seen is None:
                raise Breach(f"{seat.name} is to act, but was given no observation")
            self._fill(seat, seen, view)
            self._last_seen[agent], self._last_legal[agent] = seen, view.legal[place]
            if self._settings.illegal == "mask":
                seat.writer.fill_legal(seen, frame.infos.get(agent), view.legal[place])
            else:
                seat.writer.allow_all(view.legal[place])

    def _show_final_mask(self, agent: Agent, frame: Frame, legal: Array) -> None:
        """A Q-learner bootstraps from the best of these actions. Without a mask, that of the last turn stands in."""
        writer, seen, info = self._layout.seats[agent].writer, frame.observations.get(agent), frame.infos.get(agent)
        if self._settings.illegal == "mask" and writer.fill_final_legal(seen, info, legal):
            return
        if agent in self._last_legal:
            legal[:] = self._last_legal[agent]
        else:
            writer.allow_all(legal)

    def _show_bystander(self, agent: Agent, seen: Any, view: Observation[Array]) -> None:
        """The API owes no observation to one that waits or has finished, so that of its last turn may stand in."""
        for candidate in (seen, self._last_seen.get(agent)):
            if candidate is not None:
                with suppress(Breach):
                    self._fill(self._layout.seats[agent], candidate, view)
                    return

    def _fill(self, seat: Seat, seen: Any, view: Observation[Array]) -> None:
        place = (self._index, seat.index)
        try:
            seat.reader.fill_vector(seen, view.own[place])
            if view.grid is not None:
                seat.reader.fill_grid(seen, view.grid[place])
            if num_slots := view.views.shape[2]:
                view.views[place] = EMPTY_SLOT
                seat.reader.fill_list(seen, view.entities[self._index], seat.index * num_slots, view.views[place])
        except Breach as error:
            raise Breach(f"for {seat.name}, {error}") from None


class Worlds:
    """Announces in `progress` each call into an environment. The first `reset` makes them."""

    def __init__(self, settings: PettingZooSettings, layout: Layout, count: int, progress: Progress) -> None:
        self._settings, self._layout, self._count, self._progress = settings, layout, count, progress
        self._worlds: list[_World] = []

    def reset(self, keys: streams.Keys) -> Report:
        for index in range(len(self._worlds), self._count):
            self._worlds.append(_World(self._settings, self._layout, index, self._progress))
        with self._reporting() as report:
            for world, key in zip(self._worlds, keys.tolist(), strict=True):
                world.reset(key, report)
        return report

    def step(self, actions: Sequence[Array]) -> Report:
        picks = [team.tolist() for team in actions]
        with self._reporting() as report:
            for world in self._worlds:
                world.step(picks, report)
        return report

    @contextmanager
    def _reporting(self) -> Iterator[Report]:
        views = self._layout.blank(len(self._worlds))
        shapes = [view.alive.shape for view in views]
        report = Report(views, [np.zeros(one, np.float32) for one in shapes], [np.zeros(one, bool) for one in shapes])
        with blaming(self._settings.id):
            yield report
            self._require_finite(views)
            self._require_finite(report.final_views or [])

    def _require_finite(self, views: Views) -> None:
        """For all worlds at once, which costs far less than for each observation."""
        for view, team in zip(views, self._layout.spec.teams, strict=False):
            for block in (view.own, view.grid, view.entities):
                if block is not None and block.dtype.kind == "f" and not np.isfinite(block).all():
                    is_finite = np.isfinite(block).reshape(len(block), team.num_agents, -1).all(axis=(0, 2))
                    raise Breach(f"the observation of {team.agent_names[is_finite.argmin()]} is NaN or infinite")

    def close(self) -> None:
        while self._worlds:
            world = self._worlds.pop()
            self._progress.begin(Call.CLOSE, len(self._worlds))
            _close(world.game.env)
