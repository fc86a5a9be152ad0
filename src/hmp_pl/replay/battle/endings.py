"""The words for how an episode ended, and for the rule that then picked its winner."""

import re
from collections.abc import Sequence

from hmp_pl.envs.uhmap.endings import END_WORDS, EndReason
from hmp_pl.envs.uhmap.task.settings import ResultSettings
from hmp_pl.replay.battle.format import Verdict
from hmp_pl.replay.battle.tape import Remains

_TIME_UP = END_WORDS[EndReason.TIME_UP]
_ENDINGS = {
    _TIME_UP: "time limit",
    END_WORDS[EndReason.PREY_CAUGHT]: "all prey caught",
    END_WORDS[EndReason.LANDMARK_DESTROYED]: "landmark destroyed",
    END_WORDS[EndReason.FEW_SHIPS]: "too few ships",
    END_WORDS[EndReason.LANDMARK_HACKED]: "landmark hacked",
    END_WORDS[EndReason.VIP_FALLEN]: "drone shot down",
    END_WORDS[EndReason.RULE]: "ended by a rule",
}


def describe_result(end_word: str, winners: Sequence[int], rules: ResultSettings, remains: Remains) -> Verdict:
    """`winners` is the referee's verdict, which this only explains."""
    num_teams = len(remains.survivors)
    if num_teams == 1:
        winners = []
    is_named = end_word in rules.winners or remains.has_named_winner
    if wiped_out := re.fullmatch(r"Team_(\d+)_AllDead", end_word):
        team = int(wiped_out[1])
        # Under any other rule, the team that is left could as well have lost.
        settles_it = is_named or rules.otherwise == "survivors"
        is_plain = num_teams == 1 or (num_teams == 2 and list(winners) == [1 - team] and settles_it)
        reason = "wipe-out" if is_plain else f"team {team} wiped out"
    else:
        is_plain, reason = num_teams == 1 or (end_word != _TIME_UP and bool(winners) and is_named), _ENDINGS[end_word]

    if is_plain:
        rule = None
    elif is_named:
        rule = f"the task awards that to team {winners[0]}" if winners else "the task makes that a draw"
    elif rules.otherwise == "draw":
        rule = "the task makes that a draw"
    elif rules.otherwise == "flag":
        rule = _compare({"steps with the flag": remains.steps_with_flag}, winners)
    elif rules.otherwise == "centre":
        rule = "by the time spent near the centre"
    elif rules.otherwise == "breakout":
        rule = "by whether a unit of team 0 broke out"
    else:
        rule = _compare({"survivors": remains.survivors, "hit points": remains.hit_points}, winners)
    return Verdict(winners=list(winners), reason=reason, decided_by=rule)


def _compare(measures: dict[str, Sequence[float]], winners: Sequence[int]) -> str:
    """The first measure in which the two best teams differ."""
    best, second, *_ = sorted(zip(*measures.values(), strict=True), reverse=True)
    level: list[str] = []
    for name, most, next_most in zip(measures, best, second, strict=True):
        if most != next_most:
            # As many decimals as show the lead.
            places = next((n for n in range(9) if round(most, n) != round(next_most, n)), 9)
            lead = f"more {name}, {most:,.{places}f} to {next_most:,.{places}f}"
            return f"level on {' and '.join(level)}; {lead}" if level else lead
        level.append(name)
    return f"level on {' and '.join(level)}" + (f"; ties go to team {winners[0]}" if winners else "")
