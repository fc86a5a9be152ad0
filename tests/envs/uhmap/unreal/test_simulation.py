"""What hmp-pl-server answers, without the socket."""

import json
import math
import random

import numpy as np
import pytest

from hmp_pl.envs.uhmap.unreal.replies import read_reply
from hmp_pl.envs.uhmap.unreal.server.replies import fill
from tests.envs.uhmap.unreal.servers import new_simulation
from tests.envs.uhmap.unreal.test_replies import places

EAST = "ActionSet2::SpecificMoving;Dir+X"


def car(uid, team, x, y=0, **changes):
    place = {"InitLocation": {"x": x, "y": y, "z": 190}, "AgentScale": {"x": 1, "y": 1, "z": 1}}
    stats = {"MaxMoveSpeed": 600, "AgentHp": 100, "WeaponCD": 1}
    return {"ClassName": "RLA_CAR", "UID": uid, "AgentTeam": team, "IndexInTeam": uid} | place | stats | changes


FAR_APART = [car(0, 0, 0), car(1, 0, 0, 1000), car(2, 1, 0, 8000)]


def reset_request(agents=FAR_APART, limit=50):
    return {"DataCmd": "reset", "AgentSettingArray": agents, "TimeStepMax": limit}


class Client:
    def __init__(self, agents=FAR_APART, limit=50, **simulation):
        self.simulation = new_simulation(**simulation)
        self.first = self.ask(reset_request(agents, limit))

    def ask(self, request):
        return json.loads(
            self.simulation.answer(request if isinstance(request, bytes) else json.dumps(request).encode())
        )

    def step(self, *orders):
        return self.ask({"DataCmd": "step", "StringActions": orders})


def xs(reply):
    return [unit["agentLocation"]["x"] for unit in reply["dataArr"]]


def test_numbers_have_seven_digits_and_one_word_for_the_rest():
    assert fill("%.7g %.7g %.7g", [100.0, -1234.5678, 1e10]) == "100 -1234.568 1e+10"
    assert fill("%.7g %.7g %.7g", [math.nan, -math.inf, 2]) == "Infinity Infinity 2"


def test_a_reset_shows_the_spawn():
    reply = Client().first
    shared = reply["dataGlobal"]

    assert reply["dataArr"][1]["agentLocation"] == {"x": 0, "y": 1000, "z": 190}
    assert shared["distanceMat"] == {"flat_arr": [0, 1000, 8000, 1000, 0, 7000, 8000, 7000, 0], "shape": [3, 3]}


@pytest.mark.parametrize(("units", "walls"), [(2, 1), (5, 4), (6, 4)])
def test_the_key_objects_never_outnumber_the_units(units, walls):
    client = Client([car(uid, min(uid, 1), 500 * uid) for uid in range(units)])

    for reply in (client.first, client.step()):
        objects = reply["dataGlobal"]["keyObjArr"]
        assert [item["uId"] for item in objects] == list(range(32768, 32769 + walls))
        assert [item["className"] for item in objects] == ["KeyObjDecoration_C"] + ["KillZoneInvisible_C"] * walls


def test_orders_act_one_step_late_and_the_last_is_repeated():
    client = Client()

    assert xs(client.step("ActionSet3::N/A;N/A", EAST)) == [0, 0, 0]
    still, *moved = xs(client.step())
    assert still == 0
    assert moved[0] == moved[1] > 100


def test_the_first_order_comes_from_the_reset():
    client = Client([car(0, 0, 0, RSVD2="-InitAct=ActionSet2::SpecificMoving;X=-900 Y=0 Z=0 -A=1"), car(1, 1, 8000)])

    assert xs(client.step())[0] < -50


@pytest.mark.parametrize(("interval", "seconds"), [(0.5, 0.46875), (1.0, 0.9765625)])
def test_step_length(interval, seconds):
    client = Client(step_seconds=interval)
    *_, before, after = [client.step(EAST) if step == 0 else client.step() for step in range(4)]

    assert after["dataGlobal"]["time"] == 4 * seconds
    assert xs(after)[0] - xs(before)[0] == pytest.approx(600 * seconds, abs=0.01)


def test_case_and_nulls_do_not_matter(caplog):
    client = Client([car(0, 0, 0, ClassName="rla_car", FireRange=None), car(1, 1, 8000)])
    client.ask({"datacmd": "STEP", "other": 1, "STRINGACTIONS": ["actionset2::SpecificMoving;dir+x"]})

    assert xs(client.step())[0] > 100
    assert client.first["dataArr"][0]["type"] == "rla_car"
    assert not caplog.records


def test_a_skipped_frame_runs_the_world_but_is_no_step():
    client = Client(limit=2)
    client.step(EAST)

    *_, skipped = [client.ask({"DataCmd": "skip_frame"}) for _ in range(3)]

    assert (skipped["dataGlobal"]["timeCnt"], skipped["dataGlobal"]["episodeDone"]) == (1, False)
    assert xs(skipped)[0] > 600
    assert client.step()["dataGlobal"]["events"] == ["<Event>EndEpisode<EndReason>TimeMaxCntReached<WinTeam>-1"]


def test_a_death_an_end_and_what_follows():
    client = Client([car(0, 3, 0), car(1, 7, 9850, IndexInTeam=4, RSVD2=f"-InitAct={EAST}")])

    last, later = client.step(), client.step(EAST, "not read")

    assert last["dataGlobal"]["events"] == [
        "<Agent>T7-4<UID>1<Event>AgentSuicide<Team>7",
        "<Agent>T7-4<UID>1<Event>Destroyed",
        "<Event>EndEpisode<EndReason>Team_7_AllDead<WinTeam>-1",
    ]
    assert last["dataArr"][1] == {"valid": True, "agentAlive": False, "agentTeam": 7, "indexInTeam": 4, "uId": 1}
    expected = {"events": [], "timeCnt": 2, "episodeDone": True, "episodeEndReason": "Team_7_AllDead", "teamWin": -1}
    assert {key: later["dataGlobal"][key] for key in expected} == expected
    assert len(client.ask(reset_request())["dataArr"]) == 3


def hp_under_fire(*others, seed=0, **changes):
    client = Client([car(0, 0, 0), car(1, 1, 800, AgentHp=1000, **changes), *others], seed=seed)
    return [client.step()["dataArr"][1]["agentHp"] for _ in range(30)]


def test_the_seed_decides_the_dodges():
    assert hp_under_fire(DodgeProb=0.5) == hp_under_fire(DodgeProb=0.5) != hp_under_fire(DodgeProb=0.5, seed=1)


def test_the_healing_rate_can_be_set():
    slow, fast = (
        hp_under_fire(car(2, 1, 1500, ClassName="RLA_UAV_Support_V2", RSVD1=text)) for text in ("", "-RestoreHpSpeed=9")
    )

    assert max(slow[10:]) < max(fast[10:]) == 1000


@pytest.mark.parametrize(
    ("request_", "reason", "steps"),
    [
        (b"{", "not valid JSON", 0),
        (b"\xff", "not valid JSON", 0),
        (b"[" * 100_000, "not valid JSON", 0),
        (b'{"DataCmd":"step","TimeStep":NaN}', "NaN is not JSON", 0),
        (b"[1]", "not a JSON object", 0),
        ({"DataCmd": "dance"}, "'dance' is unknown", 0),
        ({"DataCmd": "step", "Actions": 1, "StringActions": [EAST]}, "actions should be an array", 1),
        ({"DataCmd": "step", "StringActions": [""]}, "would kill an Unreal server", 1),
        ({"DataCmd": "step", "StringActions": ["ActionSet2::specificmoving;Dir+X"]}, "is not an order", 1),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_logged_and_answered(request_, reason, steps, caplog):
    client = Client()

    reply = client.ask(request_)

    assert (reply["valid"], reply["dataGlobal"]["timeCnt"]) == (True, steps)
    assert reason in caplog.text
    assert xs(client.step()) == [0, 0, 0]


@pytest.mark.parametrize(
    ("agents", "reason"),
    [
        ([], "takes 1 to 800"),
        ([car(uid, 0, uid) for uid in range(801)], "takes 1 to 800"),
        ([car(0, 0, 0, ClassName="Fleet")], "unknown class 'Fleet'"),
        ([car(1, 0, 0)], "UID should equal its place"),
        ([car(0, 1, 0), car(1, 0, 500)], "rising AgentTeam"),
        ([car(0, 0, 0, AgentScale=None)], "scale=0"),
        ([car(0, 0, "far")], "x should be a number"),
    ],
)
def test_a_bad_reset_is_logged_and_spawns_nothing(agents, reason, caplog):
    client = Client(agents)

    assert client.first["dataArr"] == client.step(EAST)["dataArr"] == []
    assert reason in caplog.text
    assert len(client.ask(reset_request())["dataArr"]) == 3


def test_any_value_in_any_place_of_a_reset_is_answered():
    request = reset_request([car(0, 0, 0, RSVD2=f"-InitAct={EAST}", DodgeProb=0, FireRange=900), car(1, 1, 0)])
    client, sizes = Client(request["AgentSettingArray"]), set()
    for container, key in list(places(request)):
        original = container[key]
        for container[key] in (None, "x", -1, 0, 1e-300, 1e10, 10**400, True, [], {}):
            client.ask(request)
            sizes.add(len(client.step("ActionSet2::PatrolMoving;X=1e99 Y=0 Z=0")["dataArr"]))
        container[key] = original
    assert sizes == {0, 2}


def test_the_client_reads_back_any_world_that_the_server_spawns():
    dice, simulation = random.Random(0), new_simulation()
    for _ in range(30):
        teams = sorted(dice.choices([0, 1], k=dice.randrange(1, 30)))
        drawn = [[dice.uniform(-9000, 9000), dice.uniform(-9000, 9000), dice.uniform(1, 500)] for _ in teams]
        agents = [car(uid, teams[uid], x, y, AgentHp=hp) for uid, (x, y, hp) in enumerate(drawn)]

        reply = read_reply(simulation.answer(json.dumps(reset_request(agents)).encode()), teams)

        np.testing.assert_allclose(reply.units[:, [0, 1, 7]], drawn, rtol=1e-6)
        ground = np.array(drawn)[:, :2]
        np.testing.assert_allclose(reply.distance, np.linalg.norm(ground[:, None] - ground, axis=2), atol=0.02)


@pytest.mark.parametrize(
    ("class_name", "order", "outcome"),
    [
        ("Prey", "ActionSet4::MoveToDirection;X=1 Y=0 Z=0", "moves"),
        ("Prey", "ActionSet4::AttackDirection;X=1 Y=0 Z=0", "nothing"),
        ("Prey", EAST, "nothing"),
        ("Prey", "ActionSet4::N/A;N/A", "fatal"),
        ("Prey", "ActionSet4::MoveToDirection;X=1 Y=0", "fatal"),
        ("Prey", "ActionSetDemo::MoveToDirection;X=1 Y=0 Z=0", "fatal"),
        ("RLA_CAR", "ActionSet4::MoveToDirection;X=1 Y=0 Z=0", "fatal"),
        ("RLA_CAR", "ActionSet1::SpecificMoving;Dir+X", "nothing"),
        ("Carrier", "ActionSet1::SpecificMoving;Dir+X", "moves"),
        ("Carrier", EAST, "moves"),
        ("Lv1_MomentumAgent", "ActionSet1::MoveToDirection2D@Z;X=1 Y=0 Z=300", "moves"),
        ("Lv1_MomentumAgent", "ActionSet1::Idle;Null", "nothing"),
        ("Lv1_MomentumAgent", "ActionSet1::MoveToLocation;Dir+X", "fatal"),
    ],
)
def test_each_family_takes_its_own_set(class_name, order, outcome, caplog):
    client = Client([car(0, 0, 0, ClassName=class_name, InitRotator={"yaw": 90}), car(1, 1, 8000)])
    client.step(order, "ActionSet2::N/A;N/A")

    assert (xs(client.step())[0] > 20) == (outcome == "moves")
    assert ("would kill an Unreal server" in caplog.text) == (outcome == "fatal") == bool(caplog.records)


@pytest.mark.parametrize(
    ("classes", "events", "reason"),
    [
        (("Prey", "Predator"), ["<Event>AgentCaught<Predator>1<Prey>0"], "AllPreyCaught"),
        (
            ("Ship", "Waterdrop"),
            ["<Event>WaterdropImpact<WaterdropUid>1<ShipUid>0", "<Agent>T0-0<UID>0<Event>Destroyed"],
            "Team_0_AllDead",
        ),
    ],
)
def test_the_events_of_other_levels(classes, events, reason):
    agents = [car(0, 0, 0, ClassName=classes[0]), car(1, 4, 200, ClassName=classes[1])]

    reply = Client(agents, level="UhmapIntercept").step()

    shared, winner = reply["dataGlobal"], 4 if reason == "AllPreyCaught" else -1
    assert shared["events"] == [*events, f"<Event>EndEpisode<EndReason>{reason}<WinTeam>{winner}"]
    assert (shared["teamWin"], shared["levelName"], shared["keyObjArr"]) == (winner, "UhmapIntercept", [])
    assert (reply["dataArr"][1]["agentHp"], reply["dataArr"][1]["weaponCD"]) == (-1, -1)


def test_the_flag_says_who_holds_it():
    client = Client([car(0, 0, 5000), car(1, 3, 100)], level="UhmapFlagCapture")

    statuses = [reply["dataGlobal"]["keyObjArr"][1]["rSVD1"] for reply in (client.first, client.step())]

    assert statuses == ["Captured By No Team", "Captured By Team 3"]


def test_every_death_is_reported_when_a_step_has_more_events_than_room():
    """Each falling prey is caught, hits the round wall and dies."""
    above_the_wall = {"InitLocation": {"x": 12_250, "y": 0, "z": 3060}}
    prey = [car(uid, 0, 0, ClassName="Prey", **above_the_wall) for uid in range(30)]
    hunter = car(31, 1, 0, ClassName="Predator", InitLocation={"x": 11_800, "y": 0, "z": 3060})
    client = Client([*prey, car(30, 0, -5000, ClassName="Prey"), hunter], limit=1, level="UhmapCarrier")

    events = client.step()["dataGlobal"]["events"]

    assert len(events) <= 2 * 32 + 1
    assert [sum(word in event for event in events) for word in ("AgentCaught", "Destroyed", "EndEpisode")] == [
        30,
        30,
        1,
    ]
