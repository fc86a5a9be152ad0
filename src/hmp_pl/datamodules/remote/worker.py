"""What runs inside a Ray actor: some worlds, which it either plays itself or steps on request.

A lost worker's replacement gets the same request again, so each request says how to start the worlds if need be.
Torch is imported only by a worker that plays.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hmp_pl
from hmp_pl.datamodules.remote.payloads import Payload, pack, unpack
from hmp_pl.envs.catalogue import EnvSettings, open_env
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, StepResult, TeamActions, set_stage
from hmp_pl.errors import UserError
from hmp_pl.schema.plugins import load_plugins

if TYPE_CHECKING:
    from hmp_pl.datamodules.rollout.collector import Segment
    from hmp_pl.datamodules.rollout.plans import Plan
    from hmp_pl.datamodules.rollout.sources import LocalSource

Views = dict[int, Observation[Array]]  # by team
Start = tuple[int, int]  # the arguments of `Env.reset`


@dataclass(frozen=True)
class Assignment:
    env: EnvSettings  # of this worker's worlds alone
    first_world: int
    threads: int
    log_dir: Path
    learning_teams: Sequence[int]
    num_steps: int
    draws_sides: bool
    # So that plugins, servers and environments are found as the learner finds them.
    folder: Path
    variables: Mapping[str, str]
    version: str


class Worker:
    """`fetch` gets what a reference on the shelf stands for."""

    def __init__(self, fetch: Callable[[Any], Payload]) -> None:
        self._fetch = fetch
        self._shelf: dict[int, Any] = {}
        self._source: LocalSource | None = None
        self._started = self._interrupted = False

    def answer(self, method: str, arguments: Payload, shelf: Mapping[int, Any]) -> tuple[Payload, int]:
        """The reply, and how many bytes were fetched. An item is fetched once and kept while it is on the shelf."""
        fetched = {key: self._fetch(reference) for key, reference in shelf.items() if key not in self._shelf}
        self._shelf = {key: unpack(fetched[key]) if key in fetched else self._shelf[key] for key in shelf}
        return pack(getattr(self, method)(*unpack(arguments))), sum(payload.size for payload in fetched.values())

    def open(self, assignment: Assignment) -> None:
        if assignment.version != hmp_pl.__version__:
            raise UserError(f"a Ray node has hmp_pl {hmp_pl.__version__}; install {assignment.version} on every node")
        with suppress(OSError):  # another machine needs the folder only if a relative path is used
            os.chdir(assignment.folder)
        os.environ.update(assignment.variables)
        load_plugins()
        self._assignment = assignment
        self._env = open_env(assignment.env, threads=assignment.threads, log_dir=assignment.log_dir)

    def close(self) -> None:
        self._env.close()

    # The learner acts.

    def reset(self, start: Start, teams: Sequence[int]) -> Views:
        if self._source:
            self._source.abandon()
        self._env.reset(*start)
        self._started, self._interrupted = True, False
        return self.observe(start, teams)

    def observe(self, start: Start, teams: Sequence[int]) -> Views:
        if not self._started:
            self._env.reset(*start)
            self._started = self._interrupted = True
        return {team: self._env.observe(team) for team in teams}

    def step(
        self, start: Start, teams: Sequence[int], actions: Sequence[TeamActions]
    ) -> tuple[StepResult | None, Views]:
        """No result means that the actions were meant for episodes that are lost, and new ones have begun."""
        if self._interrupted or not self._started:
            return None, self.reset(start, teams)
        return self._env.step(actions), self.observe(start, teams)

    def set_stage(self, stage: float | None) -> None:
        set_stage(self._env, stage)

    def env_state(self) -> dict[str, Any] | None:
        return self._env.state_dict() if self._started and not self._interrupted else None

    def restore_env(self, state: Mapping[str, Any] | None) -> None:
        self._started, self._interrupted = state is not None, False
        if state is not None:
            self._env.load_state_dict(state)

    # The worker acts.

    def _playing(self) -> "LocalSource":
        if self._source is None:
            import torch

            from hmp_pl.datamodules.rollout.match import Match
            from hmp_pl.datamodules.rollout.sources import LocalSource

            given = self._assignment
            torch.set_num_threads(given.threads)
            match = Match.on(self._env, draws_sides=given.draws_sides)
            self._source = LocalSource(match, given.learning_teams, given.num_steps, given.first_world)
        return self._source

    def collect(self, plan: "Plan", seed: int) -> "tuple[dict[int, Segment], list[set[int]]]":
        """Also each team's policies in play. In place of an actor, the plan has its key on the shelf."""
        source = self._playing()
        segments = source.collect(plan.map_actors(lambda key: self._shelf[key].actor), seed)
        arrays = {
            team: one.map(lambda tensor: tensor.numpy()) for team, one in segments.items()
        }  # which travel lighter
        return arrays, [source.policies_in_play(team) for team in range(len(plan.teams))]

    def match_state(self) -> dict[str, Any] | None:
        return self._playing().state()

    def restore_match(self, state: dict[str, Any] | None) -> None:
        self._playing().restore(state)
