"""What holds in every task, on both backends."""

import contextlib
import json
import re

import numpy as np
import pytest

from hmp_pl.envs.legal import random_legal
from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.units.classes import UNIT_CLASSES
from hmp_pl.envs.uhmap.units.commands import AT_POINT, Commands, Verb
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.units.settings import UnitSettings
from hmp_pl.envs.uhmap.unreal.requests import RequestWriter
from tests.envs.uhmap.desk import Desk
from tests.envs.uhmap.tasks import EVERY_TASK, make_env, scripted, task_settings
from tests.envs.uhmap.test_exactness import same
from tests.envs.uhmap.unreal.servers import ThreadServer

# What a real server survives, written from the protocol and sharing nothing with the product.
VECTOR = r"X=-?\d+\.\d+ Y=-?\d+\.\d+ Z=-?\d+\.\d+"
MOVERS = "Prey|Predator|Attacker|Defender|Landmark|Ship|Waterdrop|Lv3_DefenceTower|Lv3_DefenceTank|Lv2_TestAgentSensor"


def is_fatal(class_name, text):
    if re.fullmatch(f"ActionSet4::MoveTo(Direction|Location);{VECTOR}", text):
        return not re.fullmatch(MOVERS, class_name)
    if "Momentum" in class_name and text.startswith("ActionSet1::MoveTo"):
        return not re.fullmatch(VECTOR, text.partition(";")[2])
    return not re.fullmatch(r"ActionSet[123]::[^;]+;.+", text)


def fatal_orders(roster, request):
    orders = json.loads(request)["StringActions"]
    return [text for unit, text in zip(roster.units, orders, strict=True) if is_fatal(unit.class_name, text)]


@contextlib.contextmanager
def opened(task, backend, log_dir, **changes):
    if backend == "native":
        yield make_env(task, num_envs=1, **changes)
        return
    with ThreadServer(level=task_settings(task).level) as server:
        unreal = {"address": server.address}
        env = make_env(task, num_envs=1, backend=backend, unreal=unreal, log_dir=log_dir, **changes)
        with contextlib.closing(env):
            yield env


def play(env, steps, seed=0):
    """Team 0 acts at random against the standard scripts. Checks each step, and returns all that was seen."""
    record, dice = [], np.random.default_rng(seed)
    for _ in range(steps):
        views = [env.observe(team) for team in range(len(env.spec.teams))]
        for view, spec in zip(views, env.spec.teams, strict=True):
            assert view.entities.shape[1:] == (spec.num_rows, spec.num_features)
            assert view.views.shape[1:] == (spec.num_agents, spec.num_slots)
            assert view.own.shape[1:] == (spec.num_agents, spec.num_own_features)
            assert view.legal.any(axis=2).all()
            assert view.views.max() < spec.num_rows == len(spec.geometry.row_sides) == len(spec.geometry.row_kinds)
            assert np.isfinite(view.entities).all()
            record += view.map(np.copy).blocks.values()
        actions = scripted(env, *(names[0] for names in env.spec.scripts))
        draws = dice.random((*views[0].alive.shape, 1))
        result = env.step([TeamActions(random_legal(views[0].legal, env.spec.teams[0], draws)), *actions[1:]])
        for ranking in result.ended.ranking.tolist():
            assert set(ranking) == {-1} or sorted(ranking) == [0] + [1] * (len(ranking) - 1)
        record += [result.ended.length, *(team.reward for team in result.teams)]
    return record


@pytest.mark.parametrize(
    ("task", "backend"),
    [(task, "native") for task in EVERY_TASK] + [(task, "unreal") for task in EVERY_TASK if task != "uhmap_cover"],
)
def test_specs_hold_episodes_end_and_seeds_repeat(task, backend, tmp_path, caplog):
    records = []
    for _ in range(2):
        with opened(task, backend, tmp_path, max_steps=4) as env:
            records.append(play(env, 5))
            assert env.engine.state.steps.tolist() == [1]

    assert same(*records)
    assert not caplog.records


@pytest.mark.parametrize("task", EVERY_TASK)
def test_a_saved_state_resumes_exactly(task):
    env, other = (make_env(task, seed=seed, num_envs=2, max_steps=25) for seed in (1, 2))
    play(env, 16)
    other.load_state_dict(env.state_dict())

    assert same(play(env, 14), play(other, 14))


@pytest.mark.parametrize("task", ["uhmap_intercept", "uhmap_formation", "uhmap_carrier"])
def test_results_do_not_depend_on_the_thread_count(task):
    alone, threaded = (make_env(task, num_envs=120, threads=threads) for threads in (1, 2))
    with contextlib.closing(threaded):
        assert threaded.engine.threads == 2
        assert same(play(alone, 15), play(threaded, 15))


@pytest.mark.parametrize(
    ("task", "scripts", "reason", "winner"),
    [
        ("uhmap_prey_predator", ("passive", "chase"), "AllPreyCaught", 1),
        ("uhmap_intercept", ("passive", "chase"), "LandmarkDestroy", 1),
        ("uhmap_waterdrop", ("passive", "chase"), "ShipNumLessThanTheshold", 1),
        ("uhmap_attack_post", ("attack_post", "random"), "Team_1_AllDead", 0),
        ("uhmap_attack_post", ("escape_green", "random"), "Team_0_AllDead", 1),
        ("uhmap_escape", ("seq_fire", "escape_red"), "Team_0_AllDead", 1),
        ("uhmap_carrier", ("passive", "carrier_assault"), "Team_0_AllDead", 1),
        ("uhmap_breaking_bad", ("raid", "stand_guard"), "LandmarkHacked", 0),
        ("uhmap_breaking_bad", ("seek_landmark", "guard_landmark"), "VipDroneFallen", 1),
        ("uhmap_flag_capture", ("passive", "capture_flag"), "TimeMaxCntReached", 1),
    ],
)
def test_an_episode_goes_the_same_way_on_both_backends(task, scripts, reason, winner, tmp_path, caplog):
    """Without dodging, since the two cannot share dice. The wire rounds what scripts see to seven digits."""
    changes = {"units": {name: {"dodge": 0} for name in task_settings(task).units}}
    changes |= {"max_steps": 25, "teams": [["heavy"], ["light"]]} if task == "uhmap_flag_capture" else {}
    results = []
    for backend in ("native", "unreal"):
        with opened(task, backend, tmp_path, **changes) as env:
            while not (ended := env.step(scripted(env, *scripts)).ended).end_reasons:
                pass
        assert (ended.end_reasons, ended.ranking[0].tolist().index(0)) == ((reason,), winner)
        results.append(ended)

    assert results[0].length == pytest.approx(results[1].length, abs=1)
    assert results[0].returns == pytest.approx(results[1].returns, abs=0.02)
    assert not caplog.records


@pytest.mark.parametrize("task", EVERY_TASK)
def test_no_action_or_script_sends_what_would_kill_a_server(task):
    env = make_env(task, num_envs=1)
    roster, writer, desk = env.roster, RequestWriter(env.roster, 1), Desk(env.settings, env.engine.state)
    for action in range(max(spec.heads[0].size for spec in env.spec.teams)):
        for team, spec in enumerate(env.spec.teams):
            desk.orders(team, actions=action % spec.heads[0].size)
        assert fatal_orders(roster, writer.step(desk.commands, 0)) == []
    dice = np.random.default_rng(0)
    for share_dead in (0, 0.5, 1):
        env.engine.state.alive[:] = dice.random(len(roster)) >= share_dead
        env.engine.state.position[~env.engine.state.alive] = 0  # as a server reports the dead
        env.engine.state.steps[:] += share_dead > 0
        for team, names in enumerate(env.spec.scripts):
            for name in names:
                desk.orders(team, name)
                assert np.isfinite(desk.commands.point).all()
                assert fatal_orders(roster, writer.step(desk.commands, 0)) == []


def test_no_order_at_all_becomes_a_string_that_would_kill_a_server():
    roster = Roster([[UnitSettings(class_name=name) for name in UNIT_CLASSES]])
    writer, commands = RequestWriter(roster, 1), Commands.keep(1, len(roster))
    for verb in (*Verb, 99):
        for argument in (AT_POINT, 0, 1, 7, 500, -9):
            for x in (1.5, 3e38, np.inf, np.nan):
                commands.verb[:], commands.argument[:], commands.point[..., 0] = verb, argument, x
                assert fatal_orders(roster, writer.step(commands, 0)) == []
