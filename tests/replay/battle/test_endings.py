import json

import pytest
from PIL import Image

from hmp_pl.commands.replay import run
from hmp_pl.envs.uhmap.endings import END_WORDS, EndReason
from hmp_pl.envs.uhmap.task.settings import ResultSettings
from hmp_pl.replay.battle.endings import describe_result
from hmp_pl.replay.battle.tape import Remains
from tests.envs.uhmap.tasks import task_settings
from tests.replay.samples import grid_world, scripts_play, short_episode

TIME_UP = "TimeMaxCntReached"


def explained(word, winners, survivors, hit_points=None, **rules):
    remains = Remains(False, survivors, hit_points or [0] * len(survivors), [3, 9])
    return describe_result(word, winners, ResultSettings(**rules), remains).explanation


def test_every_ending_has_words():
    assert all(explained(word, [0], [2, 1]).islower() for word in END_WORDS.values())


def test_the_rule_is_named_wherever_the_ending_does_not_show_the_winner():
    assert explained(TIME_UP, [1], [2, 3], [900, 5]) == "time limit (more survivors, 3 to 2)"
    assert explained(TIME_UP, [0], [2, 2], [50.04, 50.01]) == (
        "time limit (level on survivors; more hit points, 50.04 to 50.01)"
    )
    assert explained(TIME_UP, [], [2, 2]) == "time limit (level on survivors and hit points)"
    assert explained(TIME_UP, [1], [2, 2], ties_go_to=1).endswith("hit points; ties go to team 1)")
    assert explained(TIME_UP, [], [2, 1], otherwise="draw") == "time limit (the task makes that a draw)"
    assert explained(TIME_UP, [0], [2]) == "time limit"
    assert explained("Team_1_AllDead", [0], [2, 0]) == "wipe-out"
    assert explained("Team_1_AllDead", [2], [2, 0, 4]) == "team 1 wiped out (more survivors, 4 to 2)"
    assert explained("Team_1_AllDead", [1], [2, 0], otherwise="flag") == (
        "team 1 wiped out (more steps with the flag, 9 to 3)"
    )


def test_a_rule_that_names_no_winner_leaves_it_to_the_task():
    named = describe_result("EndedByRule", [0], ResultSettings(), Remains(True, [1, 2], [0, 0], [0, 0]))
    assert (named.winners, named.explanation) == ([0], "ended by a rule")
    assert explained("EndedByRule", [1], [1, 2]) == "ended by a rule (more survivors, 2 to 1)"


@pytest.mark.parametrize("max_steps", [2, 30])
def test_a_timed_out_battle_gives_the_figures_that_the_replay_shows(max_steps):
    replay = scripts_play(task_settings(max_steps=max_steps), second="random")

    (winner,) = replay.result.winners
    alive = [sum(unit.team == team and unit.death is None for unit in replay.units) for team in (winner, 1 - winner)]
    hp = [replay.teams[team].gauge[-1] for team in (winner, 1 - winner)]
    assert replay.result.decided_by == (
        "level on survivors; more hit points, {:,} to {:,}".format(*hp)
        if max_steps == 2
        else "more survivors, {} to {}".format(*alive)
    )


def test_other_tasks_name_their_own_rules():
    replay = short_episode("uhmap_flag_capture")[1]
    steps = sorted((team.gauge[-1] for team in replay.teams), reverse=True)
    assert replay.result.decided_by == "more steps with the flag, {} to {}".format(*steps)
    assert short_episode("uhmap_escape")[1].result.explanation == "time limit (the task awards that to team 1)"


def test_a_gif_ends_with_the_rule_and_the_command_prints_it(tmp_path, capsys):
    def first_and_last(rule):
        result = {"winners": [0], "reason": "time limit", "decided_by": rule}
        (tmp_path / "in.json").write_text(json.dumps(grid_world() | {"result": result}))
        run([str(tmp_path / "in.json"), "-o", str(tmp_path / "out.gif")])
        with Image.open(tmp_path / "out.gif") as gif:
            first = gif.convert("RGB").tobytes()
            gif.seek(gif.n_frames - 1)
            return first, gif.convert("RGB").tobytes()

    one, other = first_and_last("more survivors, 3 to 2"), first_and_last("more survivors, 7 to 2")

    assert (one[0] == other[0], one[1] == other[1]) == (True, False)
    assert "won by ants, time limit (more survivors, 3 to 2)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("word", "rule", "expected"),
    [
        ("Team_0_AllDead", "flag", "team 0 wiped out (more steps with the flag, 9 to 3)"),
        ("Team_0_AllDead", "centre", "team 0 wiped out (by the time spent near the centre)"),
        (END_WORDS[EndReason.VIP_FALLEN], "survivors", "drone shot down (more survivors, 2 to 0)"),
    ],
)
def test_an_ending_that_only_happens_to_suit_the_winner_is_not_given_as_the_cause(word, rule, expected):
    assert explained(word, [1], [0, 2], otherwise=rule) == expected


def test_the_flag_is_named_when_a_wipe_out_ends_a_flag_capture():
    replay = scripts_play(task_settings("uhmap_flag_capture"), "capture_flag", "capture_flag")

    assert replay.result.reason.endswith("wiped out")
    assert replay.result.decided_by.startswith("more steps with the flag")
