"""Every task's rosters, levels and controllers, and experiments in which no team learns."""

import json
import shlex

import pytest

from hmp_pl.commands import evaluate, importing, replay
from hmp_pl.commands.arguments import choose_task
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.errors import UserError
from hmp_pl.importers.experiment import read_experiment
from hmp_pl.importers.options import SCRIPTS
from hmp_pl.importers.tasks import TASKS
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.job import run_job
from tests.helpers import ROOT, rows
from tests.importers.samples import (
    CORE,
    HLT,
    HLT_TEAM,
    PPO,
    PPO_TEAM,
    ROSTER,
    SCENARIO,
    agents,
    imported,
    json_of,
    write_experiment,
)

RANDOM = "ALGORITHM.random.foundation->RandomControllerWith"
PASSIVE = "ALGORITHM.random.foundation->DummyRandomControllerWithActionSetV1"
AI = "ALGORITHM.script_ai."
FLIGHT = f"{AI}uhmap_island->DummyAlgorithmIdle"

LANDMARK, DEFENDER, ATTACKER = ((name, f"init_{name.lower()}") for name in ("Landmark", "Defender", "Attacker"))
CAR, TOWER = ("PosAttacker", "init_attack"), ("Lv3_DefenceTower", "init_defence")
PLANE, TARGET = ("PlaneAgent", "init_air"), ("commander", "init_target")
FLYER = ("Lv3_MomentumAgentWithHp", "init_drone")


def write_task(folder, task, teams, controllers, sections=(), **scenario):
    """`teams` are sizes, for the default roster, or lists of units."""
    listed = not isinstance(teams[0], int)
    scenario = {
        "SubTaskSelection": f"Uhmap{task}",
        "UnrealLevel": None,
        "N_AGENT_EACH_TEAM": list(map(len, teams)) if listed else teams,
        "TEAM_NAMES": controllers,
    } | scenario
    roster = {ROSTER.replace("LargeScale", task): {"agent_list": agents(*teams)}} if listed else {}
    return write_experiment(folder, {SCENARIO: scenario, ROSTER: None, HLT: None} | roster | dict(sections))


def read(*arguments, **scenario):
    return read_experiment(write_task(*arguments, **scenario))


def starts(env: TaskSettings):
    return [list(start.position) for start in env.spawn.starts(env.sides, env.units)]


@pytest.mark.parametrize(
    ("task", "sizes", "controllers", "scripts"),
    [
        ("PreyPredator", [10, 3], [f"{RANDOM}ActionSetV4"] * 2, ["random", "random"]),
        ("Intercept", [5, 12], [PASSIVE, f"{RANDOM}ActionSetV4"], ["passive", "random"]),
        ("Waterdrop", [10, 2], [f"{RANDOM}ActionSetV4", PASSIVE], ["random", "passive"]),
        (
            "AttackPost",
            [8, 1],
            [f"{AI}a_attackpost->AttackPostPreprogramBaseline", PASSIVE],
            ["attack_post", "passive"],
        ),
        (
            "Escape",
            [8, 4],
            [f"{AI}a_escape->Escape{side}PreprogramBaseline" for side in ("Green", "Red")],
            ["escape_green", "escape_red"],
        ),
        (
            "Carrier",
            [20, 20],
            [f"{AI}a_carrier->AgentsWithCarrier", f"{RANDOM}ActionSetV1"],
            ["carrier_assault", "random"],
        ),
        ("Formation", [20, 20], [f"{RANDOM}MomentumAgent"] * 2, ["random", "random"]),
        ("FlagCapture", [20, 20], [PASSIVE, f"{AI}uhmap_flag->DummyAlgorithmCaptureFlag"], ["passive", "capture_flag"]),
        ("BreakingBad", [3, 2], [f"{AI}dummy_uhmap->DummyAlgorithmT{team}" for team in (1, 2)], ["raid", "repel"]),
        ("Reproduce", [200], [f"{AI}a_test_reproduce->TestReproduce"], ["paint"]),
        ("JustAnIsland", [10], [FLIGHT], ["air_show"]),
    ],
)
def test_a_default_experiment_is_our_task_with_nothing_changed(tmp_path, task, sizes, controllers, scripts):
    source = write_task(tmp_path, task, sizes, controllers, DemoType="AirShow")
    experiment = read_experiment(source, repository="unreal-map")

    file, settings = TASKS[f"Uhmap{task}"].file, experiment.settings
    assert (experiment.scripts, experiment.groups["env"]) == (scripts, file["name"])
    assert file["name"].replace("_", "") == f"uhmap{task.lower()}"
    assert (settings["env.teams"], settings["env.level"]) == (file["teams"], file["level"])
    assert not [key for key in settings if key.startswith(("env.units", "env.scripts", "env.random_actions"))]
    assert ("opponent" in experiment.groups) == (len(sizes) == 2)


@pytest.mark.parametrize(
    ("task", "teams", "scenario", "expected"),
    [
        ("Intercept", [[DEFENDER, LANDMARK], [ATTACKER]], {}, {0: [100, 0, 500], 1: [0, 1000, 500], 2: [4000, 0, 500]}),
        (
            "AttackPost",
            [[CAR, ("RLA_CAR_Laser", "init_attack"), CAR, CAR], [TOWER]],
            {},
            {0: [10_000, 4470, 500], 1: [7833.333, 4470, 500], 3: [10_000, 1490, 500], 4: [0, 0, 0]},
        ),
        ("Intercept", [[DEFENDER], [ATTACKER, DEFENDER]], {}, {0: [100, 0, 500], 2: [100, 1000, 500]}),
        ("BreakingBad", [2, 7], {}, {0: [3254, 3891, 500], 1: [4000, 4000, 1000], 8: [-3500, 0, 500]}),
        ("PreyPredator", [10, 3], {"UnrealLevel": "UhmapLargeScale"}, {0: [-5000, -2000, 500], 12: [-4600, 2800, 500]}),
        (
            "JustAnIsland",
            [[PLANE] * 3],
            {"DemoType": "AirShow"},
            {1: [-58_000, -5000, 3000], 2: [-58_000, 32_500, 6000]},
        ),
        (
            "JustAnIsland",
            [[PLANE] * 3 + [TARGET]],
            {"DemoType": "AirAttack"},
            {2: [-225_000, -50_000, 3000], 3: [140_000, -162_460, 2550]},
        ),
    ],
)
def test_units_start_where_hmp_puts_them(tmp_path, task, teams, scenario, expected):
    controllers = [FLIGHT] if len(teams) == 1 else [PASSIVE] * 2
    found = starts(importing._compose(read(tmp_path, task, teams, controllers, **scenario)).env)

    for uid, place in expected.items():
        assert found[uid] == pytest.approx(place)


def test_the_flag_s_second_team_has_the_lighter_flyers(tmp_path):
    experiment = read(tmp_path, "FlagCapture", [[FLYER], [FLYER] * 2], [PASSIVE] * 2)
    assert experiment.settings["env.teams"] == [["heavy"], ["light", "light"]]


def test_a_team_keeps_the_table_of_hmp_where_its_units_take_it(tmp_path):
    league = read(tmp_path, "AttackPost", [8, 1], [HLT_TEAM, f"{RANDOM}ActionSetV2"])
    plain = read(tmp_path, "AttackPost", [8, 1], [PPO_TEAM, f"{AI}a_escape->EscapeRedPreprogramBaseline"])
    carriers = read(tmp_path, "Carrier", [20, 20], [f"{RANDOM}ActionSetV1", f"{RANDOM}ActionSetV2"])

    assert (league.settings["env.actions"], "env.random_actions" in league.settings) == (["combat", "move"], False)
    assert "team 1 the action table 'full'" in " ".join(league.notes)
    assert "env.actions" not in plain.settings
    assert "the task's own, 'patrol'" in " ".join(plain.notes)
    assert plain.settings["env.scripts"][1] == ["random", "passive", "escape_red"]
    assert carriers.settings["env.random_actions"] == ["carrier", "full"]


def test_a_level_that_we_lack_reaches_only_unreal(tmp_path):
    settings = read(tmp_path, "Escape", [8, 4], [PASSIVE] * 2, UnrealLevel="MyMap").settings
    assert (settings["env.level"], settings["env.unreal.level"]) == ("UhmapAttackPost", "MyMap")


def test_a_tutorial_stub_moves_at_random_and_its_keys_are_listed(tmp_path):
    sections = {"TEMP.B.ALGORITHM.lesson.py->Config": {"speed": 3}}
    experiment = read(tmp_path, "Waterdrop", [10, 2], [PPO_TEAM, "TEMP.B.ALGORITHM.lesson->Stub"], sections)

    assert experiment.groups["opponent"] == "random"
    assert "team 1 moves at random" in " ".join(experiment.notes)
    assert [fate.reason for fate in experiment.fates if fate.key == "speed"] == ["its controller is not imported"]


def test_two_learners_train_and_the_dead_are_discounted_where_no_object_is_seen(tmp_path):
    quick = {"train_traj_needed": 4, "ppo_epoch": 1, "gamma_in_reward_forwarding_value": 0.5}
    sections = {PPO: quick | {"gamma_in_reward_forwarding": "True"}, f"TEMP.B.{PPO}": quick}
    config = importing._compose(read(tmp_path, "Intercept", [5, 12], [PPO_TEAM, f"TEMP.B.{PPO_TEAM}"], sections))
    quiet = {"max_updates": 2, "threads": 1, "logger.mode": "disabled", "trainer.progress_bar": False}

    run_job(config.with_values(quiet), RunFolder(tmp_path / "run"))

    assert [config.learner(team).algo.forward_gamma for team in (0, 1)] == [0.5, 1]
    assert [row["train/passes"] for row in rows(tmp_path / "run")] == [0, 1]


def test_scripts_are_played_on_the_imported_roster(tmp_path):
    source = write_task(
        tmp_path, "AttackPost", [[CAR] * 2, [TOWER]], [PASSIVE, f"{RANDOM}ActionSetV4"], MaxEpisodeStep=3
    )
    result = imported(source, output=tmp_path / "it's out")

    scores = json_of(evaluate, *shlex.split(result["commands"]["eval"])[2:])

    assert (scores["player"], scores["opponent"], scores["seed"]) == ("passive", "random", 7)
    assert (scores["episodes"], scores["mean_length"], scores["win_rate"]) == (4, 3, 0)
    assert list(map(len, choose_task(result["config"], None).teams)) == [2, 1]


def test_a_demonstration_is_only_replayed(tmp_path):
    source = write_task(tmp_path, "JustAnIsland", [[PLANE, PLANE, TARGET]], [FLIGHT], DemoType="AirAttack")
    (tmp_path / "config.yaml").write_text("another: project")
    result = imported(source, output=tmp_path / "mine.yaml")

    played = json_of(replay, *shlex.split(result["commands"]["replay"])[2:])

    assert (list(result["commands"]), played["teams"], played["length"]) == (["replay"], ["air_attack"], 12)
    assert [entry["key"] for entry in result["mapped"] if entry["section"] == CORE.replace(".py", "")] == ["seed"]


@pytest.mark.parametrize(
    ("content", "message"),
    [("seed: 1", "is not an experiment"), ("[1]", "is not an experiment"), ("a: [", "while parsing")],
)
def test_only_an_experiment_file_gives_a_task(tmp_path, content, message):
    (tmp_path / "a.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        choose_task(str(tmp_path / "a.yaml"), None)


def test_an_experiment_file_cannot_name_code_for_a_tool(tmp_path):
    (tmp_path / "a.yaml").write_text(json.dumps({"defaults": ["config", {"override /env": "simple_tag"}]}))
    with pytest.raises(UserError, match="does not set up a UHMAP task"):
        choose_task(str(tmp_path / "a.yaml"), None)


@pytest.mark.parametrize(
    ("task", "teams", "controllers", "scenario", "message"),
    [
        ("LargeScale", [[("Fleet", "init_ground")]] * 2, [PASSIVE] * 2, {}, "unknown type 'Fleet'"),
        ("Escape", [[CAR], [TOWER] * 5], [PASSIVE] * 2, {}, "places for 4 of its tanks"),
        ("BreakingBad", [10], [PASSIVE] * 2, {}, "has two teams"),
        ("BreakingBad", [10**12, 0], [PASSIVE] * 2, {}, "a team needs 1 to 512"),
        ("Reproduce", [200], [PPO_TEAM], {}, "cannot be trained on, because it is a demonstration"),
        ("Reproduce", [200], [PASSIVE] * 2, {}, "one team, and names 2"),
        ("JustAnIsland", [10], [FLIGHT], {}, "unknown DemoType 'Default'"),
        ("JustAnIsland", [[TARGET, PLANE]], [FLIGHT], {"DemoType": "AirAttack"}, "list the planes first"),
        ("Formation", [20, 20], [f"{AI}uhmap_flag->DummyAlgorithmCaptureFlag"] * 2, {}, "needs a level with a Flag"),
        ("Waterdrop", [10, 2], [PASSIVE, f"{RANDOM}ActionSetV5"], {}, "the controller .*V5"),
    ],
)
def test_what_a_task_cannot_play_is_named(tmp_path, task, teams, controllers, scenario, message):
    with pytest.raises(UserError, match=message):
        imported(write_task(tmp_path, task, teams, controllers, **scenario))


def test_a_script_s_setting_that_we_lack_is_refused(tmp_path):
    controllers = [PASSIVE, f"{AI}uhmap_flag->DummyAlgorithmCaptureFlag"]
    with pytest.raises(UserError, match="yield_step=5 holds the script back"):
        read(tmp_path, "FlagCapture", [20, 20], controllers, {f"{AI}uhmap_flag.py->DummyAlgConfig": {"yield_step": 5}})


def test_hmp_s_own_unit_defaults_are_passed_over_and_others_refused(tmp_path):
    stock = {"AgentHp": 100, "WeaponCD": 1, "DodgeProb": 0.8, "ExplodeDmg": 25, "MaxMoveSpeed": 600, "Color": "any"}
    stock |= {"FireRange": 1000.0, "GuardRange": 1400.0, "PerceptionRange": 1500.0, "RSVD1": "", "RSVD2": ""}
    stock |= {"AgentScale": {"x": 1, "y": 1, "z": 1}, "InitVelocity": {"x": 0, "y": 0, "z": 0}}

    def escape(properties):
        section = {ROSTER.replace("LargeScale", "Escape"): {"AgentPropertyDefaults": properties}}
        return read(tmp_path, "Escape", [8, 4], [PASSIVE] * 2, section)

    assert any(fate.reason for fate in escape(stock).fates if fate.key == "AgentPropertyDefaults")
    with pytest.raises(UserError, match=r"changes or leaves out AgentHp, .*env\.units"):
        escape(stock | {"AgentHp": 5})


def test_the_docs_list_every_task_and_script():
    page = (ROOT / "docs" / "from-hmp.md").read_text(encoding="utf-8")
    names = [*TASKS, *(name for classes in SCRIPTS.values() for pair in classes.items() for name in pair)]
    assert [name for name in names if f"{name}`" not in page] == []
