"""Against whom a run's metric was measured, and how the learner picked its actions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hmp_pl.envs.catalogue import kind_named
from hmp_pl.envs.scripted import STANDARD
from hmp_pl.reports.reading import Run
from hmp_pl.reports.variants import override_value

_OF_TEAM = re.compile(r"(?:team(\d{1,4})/)?(.*)", re.DOTALL)
_FROM_TRAINING = re.compile(
    r"train/(win_rate|return|lifetime|episode_length)|lineup/.*_return|pool/(rating|win_rate|worst_win_rate)"
)


@dataclass(frozen=True)
class Conditions:
    """Both are None for a metric that is no score, and the opponent also where there is one team."""

    opponent: str | None = None
    actions: str | None = None  # greedy or sampled

    def __str__(self) -> str:
        against = f" against {self.opponent}" if self.opponent else ""
        return f"{self.actions} actions{against}" if self.actions else ""


def conditions_of(run: Run, metric: str) -> Conditions:
    team, name = _OF_TEAM.findall(metric)[0]
    is_evaluation = name.startswith("eval/") and name != "eval/nash_conv"  # which no games are played for
    if not is_evaluation and not _FROM_TRAINING.fullmatch(name):
        return Conditions()
    actions = "greedy" if is_evaluation and not name.startswith("eval/sampled_") else "sampled"
    side = int(team) if team else run.config.get("side", 0)
    return Conditions(_opponent(run, side, is_evaluation=is_evaluation), actions)


def training_opponent(run: Run) -> str | None:
    return _opponent(run, run.config.get("side", 0), is_evaluation=False)


def is_exploiter(run: Run) -> bool:
    """It learned only against fixed players, and is scored against those same ones."""
    config = run.config
    return config.get("opponent.capacity") == 0 and config.get("opponent.yardstick", STANDARD) is None


def _opponent(run: Run, side: Any, *, is_evaluation: bool) -> str | None:
    """From the config alone, since opening the environment could run code that the run names."""
    config, kind = run.config, run.config.get("opponent.kind")
    env = kind_named(config.get("env.kind"))
    if is_alone := env.has_one_team(config):
        return None
    if kind == "learner" and (not is_evaluation or env.endless):
        return "the other learners"
    if kind == "pool" and not (is_evaluation and config.get("opponent.yardstick")):
        names = [_script(config, name, side) or "" for name in _as_list(config.get("opponent.players"))]
        selves = ["its past selves"] if config.get("opponent.capacity") and not is_evaluation else []
        return ", ".join([*selves, *names])
    script = _script(config, config.get("opponent.yardstick" if kind in ("pool", "learner") else "opponent.name"), side)
    if is_alone is None and kind == "script" and "train/win_rate" not in run.logged:
        return f"{script} (if there is another team)"
    return script


def _script(config: Mapping[str, Any], name: Any, side: Any) -> str | None:
    """`standard` stands for a script that depends on the task and the team."""
    if name != STANDARD:
        return override_value(name)
    if (scripts := kind_named(config.get("env.kind")).standard_scripts(config, side)) is None:
        return STANDARD
    return ", ".join(dict.fromkeys(map(override_value, scripts))) or None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
