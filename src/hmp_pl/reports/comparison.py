"""The table of tasks by algorithms, and the normalised scores that are aggregated across it."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmp_pl.errors import UserError, unknown_name
from hmp_pl.reports import across_tasks
from hmp_pl.reports.across_tasks import Estimate
from hmp_pl.reports.results import GroupResult
from hmp_pl.reports.statistics import MIN_RUNS_FOR_INTERVAL, Floats
from hmp_pl.reports.variants import differing_keys, override_key

MAX_ALGORITHMS = 14  # a figure can tell no more apart, and the pairs grow with the square
_PROFILE_POINTS = 201
_OF_ALGORITHM = ("algo.", "model.", "league.", "init_from")


@dataclass(frozen=True)
class Task:
    name: str
    cells: dict[str, GroupResult]  # by algorithm
    given_range: tuple[float, float] | None

    @property
    def first(self) -> GroupResult:
        """All of a task's groups have the metric, the opponent and the backend of this one."""
        return next(iter(self.cells.values()))

    @property
    def normalisation(self) -> str:
        return "given" if self.given_range else "win_rate" if self.first.metric.endswith("win_rate") else "measured"

    @cached_property
    def score_range(self) -> tuple[float, float]:
        """The scores that count as 0 and 1. With early values in it, the worst method need not get 0."""
        if self.normalisation != "measured":
            return self.given_range or (0.0, 1.0)
        values = np.concatenate([one.series["env_steps"].y for cell in self.cells.values() for one in cell.results])
        return float(values.min()), float(values.max())

    def normalised(self, algorithm: str) -> Floats:
        low, high = self.score_range
        return (self.cells[algorithm].finals - low) / (high - low or 1)


@dataclass(frozen=True)
class Comparison:
    tasks: list[Task]
    algorithms: list[str]

    @cached_property
    def shared_tasks(self) -> list[Task]:
        """Only these are aggregated, since an algorithm would gain by missing a hard task.

        A score in training includes exploration and any curriculum, so it is not pooled with evaluations.
        """
        whole = [task for task in self.tasks if len(task.cells) == len(self.algorithms)]
        return [task for task in whole if task.first.metric.startswith("eval/")] or whole

    @property
    def obstacle(self) -> str | None:
        """Why nothing can be aggregated, if that is so."""
        if len(self.algorithms) > MAX_ALGORITHMS:
            return f"there are {len(self.algorithms)} algorithms, and the limit is {MAX_ALGORITHMS}; give fewer runs"
        if not self.shared_tasks:
            return "no task has runs of every algorithm; give fewer runs, or join algorithms with --label"
        return None

    @cached_property
    def _scores(self) -> dict[str, list[Floats]]:
        # The order of the tasks picks their random numbers, so it depends on neither names nor arguments.
        tasks = sorted(self.shared_tasks, key=lambda task: sorted(cell.final for cell in task.cells.values()))
        return {} if self.obstacle else {name: [task.normalised(name) for task in tasks] for name in self.algorithms}

    @cached_property
    def aggregates(self) -> dict[str, dict[str, Estimate]]:
        """By algorithm and statistic."""
        return {name: across_tasks.aggregates(scores) for name, scores in self._scores.items()}

    @cached_property
    def thresholds(self) -> Floats:
        scores = np.concatenate([[0, 1], *itertools.chain(*self._scores.values())])
        return np.linspace(scores.min(), scores.max(), _PROFILE_POINTS)

    @cached_property
    def profiles(self) -> dict[str, list[Estimate]]:
        return {name: across_tasks.performance_profile(one, self.thresholds) for name, one in self._scores.items()}

    @cached_property
    def improvements(self) -> dict[tuple[str, str], Estimate]:
        """The probability that the first of each pair beats the second."""
        found = {}
        # A pair's order picks its random numbers too.
        by_score = sorted(self._scores, key=lambda name: self.aggregates[name]["mean"].value)
        for one, other in itertools.combinations(by_score, 2):
            chance = found[one, other] = across_tasks.probability_of_improvement(self._scores[one], self._scores[other])
            found[other, one] = Estimate(1 - chance.value, *(1 - p for p in (chance.high, chance.low) if p is not None))
        return {pair: found[pair] for pair in itertools.permutations(self._scores, 2)}

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of the table should know before trusting it."""
        if self.obstacle:
            return [f"nothing is aggregated across tasks, as {self.obstacle}"]
        notes = []
        for task in self.tasks:
            if absent := [name for name in self.algorithms if name not in task.cells]:
                notes.append(f"{task.name} is left out of the aggregates, as it has no run of {', '.join(absent)}")
            elif not any(task is one for one in self.shared_tasks):
                notes.append(f"{task.name} is left out of the aggregates, as it has no evaluation")
            if not task.first.conditions.actions:
                notes.append(f"{task.name}: the statistics take a higher {task.first.metric} as better")
            ends = [cell.final_env_steps[1] for cell in task.cells.values()]
            if min(ends) < 0.9 * max(ends):
                notes.append(f"{task.name}: the algorithms are compared at {min(ends):,} to {max(ends):,} env steps")
        for name in self.algorithms:
            variants = [task.cells[name].group.variant for task in self.tasks if name in task.cells]
            overridden = set().union(*(variant.overridden for variant in variants))
            if tuned := [k for k in differing_keys(variants) if k in overridden and k.startswith(_OF_ALGORITHM)]:
                keys = ", ".join(map(override_key, tuned))
                notes.append(f"{name} counts as one algorithm, though it was given other values by task: {keys}")
        if few := [name for name, one in self._scores.items() if min(map(len, one)) < MIN_RUNS_FOR_INTERVAL]:
            notes.append(f"no interval for {', '.join(few)}, as that needs {MIN_RUNS_FOR_INTERVAL} runs on every task")
        return notes


def compare(
    groups: Sequence[GroupResult], first: Sequence[str], ranges: Mapping[str, tuple[float, float]]
) -> Comparison:
    """Rows and columns with the user's names in `first` lead, in that order. `ranges` are by the name of a row."""

    def ordered(given: Mapping[str, str | None]) -> list[str]:
        ranks = {name: first.index(own) if own else len(first) for name, own in given.items()}
        return sorted(ranks, key=ranks.__getitem__)

    tasks = ordered({one.task: one.group.names.task for one in groups})
    algorithms = ordered({one.algorithm: one.group.names.algorithm for one in groups})
    for name in ranges.keys() - tasks:
        raise UserError(f"--range has the {unknown_name('task', name, tasks)}")
    cells = {(one.task, one.algorithm): one for one in groups}
    rows = {task: {name: cells[task, name] for name in algorithms if (task, name) in cells} for task in tasks}
    return Comparison([Task(task, row, ranges.get(task)) for task, row in rows.items()], algorithms)
