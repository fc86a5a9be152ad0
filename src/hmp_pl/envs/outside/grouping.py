"""Groups agents into teams and types, by their names."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from hmp_pl.envs.outside.settings import Grouping
from hmp_pl.errors import UserError

Groups = list[list[int]]  # each team's agents, by their places in `possible_agents`

# Allies that Farama's own environments name differently.
_ALLY = {
    "listener": "speaker",
    "knight": "archer",
    "leadadversary": "adversary",
    "bob": "alice",
    "deposit": "collector",
}


def name_of(agent: object) -> str:
    """`("red", 3)` is `red_3`."""
    return "_".join(map(name_of, agent)) if isinstance(agent, tuple) else str(agent)


def kind_of(name: str) -> str:
    """`red_tank_3` is a `red_tank`."""
    return re.sub(r"[_\- ]?\d+$", "", name) or "agent"


def _side_of(name: str) -> str:
    word = kind_of(name).partition("_")[0]
    return _ALLY.get(word, word)


def _labels(names: Sequence[str], grouping: Grouping, key: str, usual: Callable[[str], str]) -> list[str]:
    if isinstance(grouping, str):
        return [{"auto": usual(name), "together": "agent", "apart": name}[grouping] for name in names]
    agents = f"the agents are {', '.join(names)[:300]}"
    for pattern in (pattern for group in grouping for pattern in group):
        if not any(fnmatchcase(name, pattern) for name in names):
            raise UserError(f"'{pattern}' in {key} matches no agent; {agents}")
    labels = []
    for name in names:
        groups = [group for group in grouping if any(fnmatchcase(name, pattern) for pattern in group)]
        if len(groups) != 1:
            raise UserError(f"{key} should place each agent once, and places '{name}' {len(groups)} times; {agents}")
        labels.append("+".join(groups[0]))
    return labels


def names_leave_teams_open(names: Sequence[str], *, turn_based: bool) -> bool:
    """Agents that differ only by number are usually allies, but not if they take turns or are called players."""
    kinds = set(map(kind_of, names))
    return len(kinds) == 1 and (turn_based or kinds == {"player"})


def group_teams(names: Sequence[str], grouping: Grouping, *, turn_based: bool) -> Groups:
    if grouping == "auto" and names_leave_teams_open(names, turn_based=turn_based):
        grouping = "apart"
    labels = _labels(names, grouping, "env.teams", _side_of)
    order = dict.fromkeys(labels) if isinstance(grouping, str) else map("+".join, grouping)
    return [[index for index, label in enumerate(labels) if label == team] for team in order]


def type_names(names: Sequence[str], grouping: Grouping) -> list[str]:
    """Each agent's."""
    return _labels(names, grouping, "env.types", kind_of)
