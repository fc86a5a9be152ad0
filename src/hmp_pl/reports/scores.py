"""The documents of `hmp-pl eval` in words."""

import math
import shlex
from collections.abc import Mapping
from typing import Any

Document = Mapping[str, Any]


def heading(result: Document) -> str:
    opponent = "every script" if "opponents" in result else result["opponent"]
    against = f" against {opponent}" if opponent else ""
    actions = "sampled" if result["sampled"] else "greedy"
    changed = f" with {shlex.join(result['overrides'])}" if result.get("overrides") else ""
    return f"{result['player']}{against} on {result['env']}{changed} ({result['backend']} backend, {actions} actions)"


def _with_interval(result: Document, key: str) -> str:
    low, high = result[f"{key}_interval"] or (math.nan, math.nan)
    return f"{result[key]:.3f}  (95% interval {low:.3f} to {high:.3f})"


def episode_lines(result: Document) -> list[str]:
    keys = ("win_rate", "mean_return") if result["opponent"] else ("mean_return",)
    lines = [
        f"episodes     {result['episodes']}",
        *(f"{key.replace('_', ' '):<13}{_with_interval(result, key)}" for key in keys),
        f"mean length  {result['mean_length']:.1f}",
    ]
    if "greedy_win_rate" in result:
        both = f"{result['greedy_win_rate']:.3f} greedy and {result['sampled_win_rate']:.3f} sampled"
        lines.append(f"An exploiter gets the higher of {both}. Its target is greedy.")
        lines.append(f"It had trained for {result['exploiter_env_steps']:,} env steps.")
    return lines


def scorecard_lines(card: Document, key: str) -> list[str]:
    """`key` is the score to list."""
    width = max(map(len, card["opponents"])) + 2
    return [
        f"{'':<{width}}{key.replace('_', ' ')} over {card['episodes']} episodes",
        *(f"{script:<{width}}{_with_interval(result, key)}" for script, result in card["opponents"].items()),
        f"{'worst':<{width}}{min(result[key] for result in card['opponents'].values()):.3f}",
    ]
