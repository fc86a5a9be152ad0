"""Reading replies: numbers, events, and anything that a broken server might send."""

import json
import random

import numpy as np
import pytest

from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.unreal._numbers import read_numbers
from hmp_pl.envs.uhmap.unreal.framing import WireError
from hmp_pl.envs.uhmap.unreal.replies import read_reply
from hmp_pl.envs.uhmap.world import Event, WorldState
from tests.reference.vectors import load_json

TEXT = load_json("wire.json")["step_reply"].encode()
TEAMS = [0] * 10 + [1] * 10


def with_events(*events, done=False):
    document = json.loads(TEXT)
    document["dataGlobal"] |= {"events": events, "episodeDone": done}
    return read_reply(json.dumps(document).encode(), TEAMS)


@pytest.mark.parametrize("form", ["{:.7g}", "{!r}", "{:.25f}", " {:E}\n"])
def test_numbers_read_as_python_reads_them(form):
    dice = np.random.default_rng(0)
    values = [0.0, 1500.0, 1e10, *(dice.normal(size=3000) * 10.0 ** dice.integers(-30, 30, 3000)).tolist()]
    words = [form.format(value) for value in values] + ["Infinity"]
    text, out = f"[{','.join(words)}],".encode(), np.zeros(len(words), np.float32)

    assert read_numbers(text, 1, out) == len(text) - 2
    np.testing.assert_array_equal(out, np.float32([float(word) for word in words]))


@pytest.mark.parametrize(
    "text", ["", "1]", "1,2,3]", "1,2", "1,]", "1 2]", "1,-]", "1,2.]", "1,2e]", "1,Inf", '1,"2"]']
)
def test_an_array_of_other_than_two_numbers_is_refused(text):
    assert read_numbers(text.encode(), 0, np.zeros(2, np.float32)) == -1


def test_infinity_matters_only_in_a_field_that_we_use():
    harmless = read_reply(TEXT.replace(b'"weaponCD":3', b'"weaponCD":Infinity'), TEAMS)

    np.testing.assert_array_equal(harmless.units, read_reply(TEXT, TEAMS).units)
    with pytest.raises(WireError, match="infinite"):
        read_reply(TEXT.replace(b'"agentHp":49', b'"agentHp":Infinity'), TEAMS)


def test_events_are_read_by_key_and_unknown_kinds_skipped():
    reply = with_events(
        "<Agent>T0-2<UID>2<Event>AgentSuicide<Team>0",
        "<Event>Destroyed<UID>2<Agent>T0-2",
        "<Agent>N/A<UID>N/A<Event>AllOppGetIn",
        "<Event>EndEpisode<EndReason>Team_0_AllDead<WinTeam>-1",
        "<Agent>T1-6<UID>16<Event>Destroyed",
        done=True,
    )

    assert reply.events == [(Event.HIT_WALL, 2), (Event.DESTROYED, 2), (Event.END_EPISODE, 0)]
    assert (reply.end_reason, reply.winner) == (EndReason.TEAM_DEAD, -1)


def test_a_death_is_counted_once():
    assert with_events(*["<UID>3<Event>Destroyed"] * 100).events == [(Event.DESTROYED, 3)]


@pytest.mark.parametrize(
    ("event", "done", "problem"),
    [
        ("<UID>20<Event>Destroyed", False, "names no unit"),
        ("<UID>x<Event>Destroyed", False, "malformed"),
        ("<UID>3", False, "lacks 'Event'"),
        ("<UID>3<Event>Destroyed", True, "disagree"),
        ("<Event>EndEpisode<EndReason>TimeMaxCntReached<WinTeam>-1", False, "disagree"),
        ("<Event>EndEpisode<EndReason>TimeMaxCntReached<WinTeam>2", True, "not an end"),
        ("<Event>EndEpisode<EndReason>AllPreyCaught<WinTeam>0", True, "not an end"),
    ],
)
def test_bad_events(event, done, problem):
    with pytest.raises(WireError, match=problem):
        with_events(event, done=done)


def places(node):
    """Every container of a document with each of its keys, taking only the start of a long list."""
    for key in node if isinstance(node, dict) else range(min(len(node), 2)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def accepted(text):
    """A reply is either refused, or leaves finite values in a world."""
    world = WorldState.allocate(1, 20, 5)
    try:
        read_reply(text, TEAMS).store(world, 0)
    except WireError:
        return False
    assert all(np.isfinite(array).all() for name, array in vars(world).items() if name != "distance")
    return True


def test_any_value_in_any_place_is_refused_or_harmless():
    document, verdicts = json.loads(TEXT), []
    for container, key in list(places(document)):
        original = container[key]
        for container[key] in (None, "x", -1, 1e300, 10**400, float("nan"), True, [], {}, [[]], {"x": None}):
            verdicts.append(accepted(json.dumps(document).encode()))
        container[key] = original
    assert 0.2 < np.mean(verdicts) < 0.8


def test_any_damage_to_the_bytes_is_refused_or_harmless():
    dice, verdicts = random.Random(0), []
    for _ in range(1500):
        start = dice.randrange(len(TEXT))
        junk = dice.choice([b"", b"7", b"e99", b"]", b'"', b"Infinity", dice.randbytes(2)])
        verdicts.append(accepted(TEXT[:start] + junk + TEXT[start + dice.choice([0, 1, 9, len(TEXT)]) :]))
    assert 0.02 < np.mean(verdicts) < 0.5
    assert not any(map(accepted, [b"", b"null", b"[]", b"[" * 100_000]))
