"""What a plugin's rule can do. A whole kernel is slow to compile, so these run only its stage of the rules."""

import numpy as np
import pytest

from hmp_pl import api
from hmp_pl.api import Battle, PerUnit, Record, UserError, Vector, chance, finish, heal, hurt, living, move, reshape
from hmp_pl.compiler.language import Array, Choice
from hmp_pl.compiler.sources import replacing
from hmp_pl.envs.uhmap import rules
from hmp_pl.envs.uhmap.native import added_rules
from hmp_pl.envs.uhmap.step import play
from tests.envs.uhmap.lanes import Lanes
from tests.envs.uhmap.tasks import make_env, scripted
from tests.envs.uhmap.terrain import depths

HURT, HEAL, MOVE, RESHAPE, FINISH = range(1, 6)
ROCKS = {"rock": {"shape": "round", "radius": 300, "at": [[0, 0], [400, 0]]}}


class Probe(Record):
    deed: int = 0
    who: int = 1
    x: float = 0.0
    y: float = 0.0
    calls: int
    luck: float
    last_place: Vector
    visits: PerUnit[int]
    is_marked: PerUnit[bool]


def probe(battle: Battle, own: Probe) -> None:
    own.calls, own.luck = own.calls + 1, chance(battle)
    for uid in living(battle):
        own.visits[uid] += uid
        own.is_marked[uid], own.last_place = uid == own.who, battle.units[uid].position
    if own.deed == HURT:
        hurt(battle, own.who, own.x)
    elif own.deed == HEAL:
        hurt(battle, own.who, 30)
        heal(battle, own.who, own.x)
    elif own.deed == MOVE:
        move(battle, own.who, own.x, own.y)
    elif own.deed == RESHAPE:
        reshape(battle, own.who, own.x, own.y, 900)
    elif own.deed == FINISH:
        finish(battle, own.who)
    own.y += 1


def without_memory(battle: Battle) -> None:
    hurt(battle, 0, battle.seconds**2 / 5)


def only_the_rules(index: int, worlds: Array[Battle]) -> None:
    added_stage(worlds[index], 128)


added_stage = replacing(
    added_rules.run_added_rules, added_rules.CHOSEN_RULE, Choice([added_rules.no_rule, probe, without_memory])
)


@pytest.fixture(autouse=True)
def _own_register(monkeypatch):
    monkeypatch.setattr(rules, "_RULES", {})


@pytest.fixture
def probed(monkeypatch):
    """Opens a task with both rules, and runs them once."""
    api.register_rule("probe", probe)
    api.register_rule("plain", without_memory)
    monkeypatch.setattr(rules, "_kernel_with", lambda *_: play)

    def open_and_run(device=None, **settings):
        env = make_env(rules={"probe": settings, "plain": {}}, obstacles=ROCKS, max_steps=3)
        env.engine.rules["keeps_tallies"][:] = True
        (device or env.engine.device).launch(only_the_rules, 4, env.engine.worlds)
        return env

    return open_and_run


def lost(env):
    return (env.engine.units["max_hp"] - env.engine.units["hp"])[0]


def kept(env):
    return {name.removeprefix("rules/probe/"): one for name, one in env.state_dict()["engine"].items()}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"deed": HURT, "x": 7}, 7),
        ({"deed": HURT, "x": -7}, 0),
        ({"deed": HURT, "x": 7, "who": 10**6}, 0),
        ({"deed": HEAL, "x": 12}, 18),
        ({"deed": HEAL, "x": 500}, 0),
    ],
)
def test_it_hurts_and_heals(probed, settings, expected):
    env = probed(**settings)

    assert lost(env).tolist() == [5, expected, *[0] * 18]  # 128 ticks are 5 s
    assert env.engine.tallies[0, 1, 1] - env.engine.tallies[0, 3, 1] == expected
    assert not env.engine.tallies[:, [0, 2, 4]].any()


def test_it_kills(probed):
    assert np.flatnonzero(probed(deed=HURT, x=1e9).engine.units["alive"][0] == 0).tolist() == [1]


@pytest.mark.parametrize("device", [None, Lanes("lanes")])
def test_it_moves_a_unit_and_the_others_know(probed, device):
    engine = probed(device, deed=MOVE, x=5000, y=-7000).engine

    assert engine.units["position"][0, 1].tolist()[:2] == (5000, -7000)
    assert engine.state.surveyed[0, :2, 1].tolist() == [5000, -7000]
    assert not engine.sets["neighbours"][:, 1].any()


def test_a_unit_that_it_puts_on_a_kill_wall_dies(probed):
    assert not probed(deed=MOVE, x=10_000).engine.units["alive"][:, 1].any()


@pytest.mark.parametrize("settings", [{"deed": MOVE, "x": 200}, {"deed": MOVE}, {"deed": RESHAPE, "x": 2200}])
def test_it_leaves_no_body_in_an_obstacle(probed, settings):
    engine = probed(**settings).engine

    places = np.array(engine.units["position"].tolist())[:, engine.traits["flies"] == 0]
    assert -150 < max(depths(engine, world, places[world] * [1, 1, 0], "driving").max() for world in range(4)) < -65


@pytest.mark.parametrize(("winner", "ranking"), [(0, [0, 1]), (1, [1, 0])])
def test_it_ends_the_episode_and_names_the_winner(probed, winner, ranking):
    env = probed(deed=FINISH, who=winner)

    ended = env.step(scripted(env, "idle", "idle")).ended

    assert (set(ended.end_reasons), ended.ranking.tolist()) == ({"EndedByRule"}, [ranking] * 4)


def test_with_no_winner_the_task_decides(probed):
    env = probed(deed=FINISH, who=-1)
    hp = env.engine.units["hp"].reshape(4, 2, 10).sum(axis=2)

    assert env.step(scripted(env, "idle", "idle")).ended.ranking.argmin(axis=1).tolist() == hp.argmax(axis=1).tolist()


def test_its_state_is_saved_and_starts_afresh_with_each_episode(probed):
    env, other = probed(y=40), probed(y=40)
    env.engine.device.launch(only_the_rules, 4, env.engine.worlds)

    other.load_state_dict(env.state_dict())
    for _ in range(3):
        env.step(scripted(env, "idle", "idle"))

    saved, fresh = kept(other), kept(env)
    assert (saved["calls"].tolist(), saved["y"].tolist()) == ([2] * 4, [42] * 4)
    assert saved["visits"].tolist() == [list(range(0, 40, 2))] * 4
    assert saved["is_marked"].nonzero()[1].tolist() == [1] * 4
    assert len(set(saved["luck"])) == 4
    assert fresh["y"].tolist() == [40] * 4
    assert not any(fresh[name].any() for name in ("calls", "luck", "last_place/x", "visits", "is_marked"))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"prob": {}}, "unknown rule 'prob'; did you mean 'probe'.*HMP_PL_PLUGINS"),
        ({"probe": {"dead": 1}}, "env.rules.probe: unknown key 'dead'; did you mean 'deed'"),
        ({"prob": {"enabled": False}}, "unknown rule 'prob'"),
        ({"probe": {"calls": 1}}, "unknown key 'calls'"),
        ({"probe": {"who": 1.5}}, "env.rules.probe: who=1.5"),
    ],
)
def test_a_wrong_name_or_setting_is_named(probed, given, words):
    with pytest.raises(UserError, match=words):
        make_env(rules=given)


def test_a_rule_that_is_not_enabled_is_not_compiled():
    api.register_rule("probe", probe)

    assert make_env(rules={"probe": {"enabled": False, "x": 1}}).engine.kernel is play


HEAD = "from hmp_pl.api import *\nclass Own(Record):\n    speed: float = 1\n"


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        ("def rule(battle: Battle) -> None:\n    x = 1\n    battle.units[x].shield", 6, "shield"),
        (
            "def rule(battle: Battle, own: Own) -> None:\n    own.speed = 2\n    battle.units[0].speed = 2",
            6,
            "own record",
        ),
        (
            "def help(b: Battle) -> None:\n    b.living[0] = 0\ndef rule(b: Battle) -> None:\n    help(b)",
            5,
            "own record",
        ),
        ("def rule(battle: Battle) -> None:\n    hurt(battle, 0)", 5, "hurt"),
        ("import random\ndef rule(b: Battle) -> None:\n    hurt(b, 0, random.random())", 6, "use chance"),
        ("import numpy\ndef rule(b: Battle) -> None:\n    hurt(b, 0, numpy.random.rand())", 6, "use chance"),
        ("import math\ndef rule(b: Battle) -> None:\n    hurt(b, 0, math.hypot(b.seconds, 1))", 6, "not every device"),
        ("def rule(b: Battle) -> None:\n    hurt(b, 0, amount=3.0)", 5, "by their place"),
        ("def rule(b: Battle) -> None:\n    hurt(b, 3.0, 0)", 5, "argument 2 should be an int"),
        ("def rule(b: Battle) -> None:\n    hurt(b, 0, much)", 5, "'much' is not defined"),
        ("def rule(b: Battle) -> None:\n    b.units[0].position.x = 1", "[45]", ""),
        ("def rule(b: Battle) -> None:\n    rule(b)", 4, "cannot call itself"),
        ("def say(what: str) -> None:\n    pass\ndef rule(b: Battle) -> None:\n    say('a')", 4, "only numbers"),
        ("    _a: int = 1\ndef rule(b: Battle, own: Own) -> None:\n    pass", 5, "another name"),
        ("def rule(battle, own: Own) -> None:\n    pass", 4, "'battle' has no annotation"),
        ("def rule(own: Own) -> None:\n    pass", 4, r"rule\(battle: Battle, own: YourRecord\)"),
        ("    name: str\ndef rule(battle: Battle, own: Own) -> None:\n    pass", 5, "Own.name cannot be kept"),
    ],
)
def test_a_rule_that_does_not_compile_gets_one_line_with_its_place(source, line, words, tmp_path, capsys):
    (file := tmp_path / "mine.py").write_text(f"{HEAD}{source}\nregister_rule('mine', rule)\n")

    with pytest.raises(UserError, match=f"^{file}:{line}: the rule .* does not compile: .*{words}") as caught:  # noqa: PT012
        exec(compile(file.read_text(), file, "exec"), {"__name__": "mine"})
        make_env(rules={"mine": {}})

    assert "\n" not in str(caught.value)
    assert not capsys.readouterr().err
