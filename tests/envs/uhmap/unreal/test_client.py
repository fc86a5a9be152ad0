"""The Unreal backend over real sockets, attached to servers that misbehave."""

import json
import socket
import threading

import numpy as np
import pytest

from hmp_pl.envs.uhmap.unreal.framing import MAX_BYTES, TERMINATOR, encode_frame
from hmp_pl.errors import EnvFailure, UserError
from tests.envs.uhmap.tasks import everyone, make_env, scripted
from tests.envs.uhmap.unreal.servers import ThreadServer, send_reply, unreal_env


def edited(change):
    def fault(link, reply):
        document = json.loads(reply)
        change(document)
        send_reply(link, json.dumps(document).encode())

    return fault


def shared(**changes):
    return edited(lambda document: document["dataGlobal"].update(changes))


def hang_up(link, reply):
    link.sendall(encode_frame(reply)[:100])
    link.shutdown(socket.SHUT_RDWR)


FAULTS = {
    "hangs up": (hang_up, "was closed"),
    "is silent": (lambda link, reply: None, "no complete message"),
    "sends garbage": (lambda link, reply: link.sendall(b"\xff" * 99 + TERMINATOR), "not one LZ4 block"),
    "sends a bare terminator": (lambda link, reply: link.sendall(TERMINATOR), "not one LZ4 block"),
    "sends too much": (lambda link, reply: link.sendall(b"\xff" * (MAX_BYTES + 1)), "larger than 16 MiB"),
    "sends half its JSON": (lambda link, reply: send_reply(link, reply[:5000]), "malformed"),
    "drops a unit": (edited(lambda document: document["dataArr"].pop()), "19 units instead of 20"),
    "swaps units": (edited(lambda document: document["dataArr"].reverse()), "not that of unit 0"),
    "loses a position": (edited(lambda d: d["dataArr"][19]["agentLocation"].update(x=np.inf)), "infinite"),
    "shortens the matrix": (shared(distanceMat={"flat_arr": [0] * 399}), "not 400 numbers"),
    "ignores the step": (shared(timeCnt=3), "step 4 has timeCnt 3"),
}


def play(env, action=5):
    return env.step([everyone(env, action), *scripted(env, "lined_attack")])


@pytest.mark.parametrize("name", FAULTS)
def test_a_failure_cuts_one_episode_and_play_goes_on(name, tmp_path, capsys):
    fault, reason = FAULTS[name]
    timeout = 1 if name == "is silent" else 30
    with (
        ThreadServer({4: fault}) as faulty,
        ThreadServer() as sound,
        unreal_env(tmp_path, address=[faulty.address, sound.address], reply_timeout=timeout) as env,
    ):
        env.reset(0)
        for _ in range(3):
            assert len(play(env).cut) == 0
        last_good = env.observe(0).map(np.copy)

        result = play(env, action=6)

        assert (result.cut.tolist(), result.ended.worlds.tolist()) == ([0], [])
        for team in result.teams:
            assert team.truncated.tolist() == [[True] * 10, [False] * 10]
            assert not team.terminated.any()
            assert not team.reward[0].any()
        for block, expected in last_good.blocks.items():
            np.testing.assert_array_equal(getattr(result.teams[0].final_observation, block)[0], expected[0])
        assert env.engine.state.steps.tolist() == [0, 4]
        assert len(play(env).cut) == 0
        assert (faulty.connections, sound.connections) == (2, 1)
    assert reason in (tmp_path / "world_0.log").read_text()
    assert reason in capsys.readouterr().err


def test_rewards_before_a_cut_count_in_no_return(tmp_path):
    death = shared(events=["<Agent>T1-0<UID>10<Event>Destroyed"])
    with (
        ThreadServer({1: death, 2: hang_up}) as server,
        unreal_env(tmp_path, address=[server.address], task={"max_steps": 2}) as env,
    ):
        env.reset(0)
        paid, _, _, last = [play(env) for _ in range(4)]

    assert paid.teams[0].reward[0, 0] == pytest.approx(0.1)
    assert np.abs(last.ended.returns).tolist() == [[1, 1]]


def test_an_episode_that_overruns_its_limit_is_cut(tmp_path):
    with (
        ThreadServer({1: shared(events=[], episodeDone=False)}) as server,
        unreal_env(tmp_path, address=[server.address], task={"max_steps": 1}) as env,
    ):
        env.reset(0)
        assert play(env).cut.tolist() == [0]


def test_a_flag_that_moves_beyond_the_key_objects_cuts_the_episode(tmp_path):
    def crowd(document):
        objects = document["dataGlobal"]["keyObjArr"]
        objects[:0] = objects[:1] * 50

    with (
        ThreadServer({1: edited(crowd)}, level="UhmapFlagCapture") as server,
        unreal_env(tmp_path, address=[server.address], task={"name": "uhmap_flag_capture"}) as env,
    ):
        env.reset(0)
        assert env.step(scripted(env, "capture_flag", "capture_flag")).cut.tolist() == [0]


def test_a_failed_reset_is_sent_again(tmp_path):
    stillborn = edited(lambda document: document["dataArr"][3].update(agentAlive=False))
    with ThreadServer({0: stillborn}) as server, unreal_env(tmp_path, address=[server.address]) as env:
        env.reset(0)
        assert env.observe(0).alive.all()
    assert server.requests[0] == server.requests[1]


def test_only_failures_in_a_row_stop_the_run(tmp_path):
    # With one step in an episode, resets have even numbers and steps odd ones.
    with (
        ThreadServer(dict.fromkeys([1, 5, 7], hang_up)) as server,
        unreal_env(tmp_path, address=[server.address], max_failures=1, task={"max_steps": 1}) as env,
    ):
        env.reset(0)
        assert [len(play(env).cut) for _ in range(3)] == [1, 0, 1]
        with pytest.raises(EnvFailure, match=rf"2 time\(s\) in a row.*{tmp_path}/world_0\.log"):
            play(env)


def test_servers_work_at_the_same_time(tmp_path):
    all_asked = threading.Barrier(2, timeout=30)  # neither replies until both hold a request
    with (
        ThreadServer(before_reply=all_asked.wait) as first,
        ThreadServer(before_reply=all_asked.wait) as second,
        unreal_env(tmp_path, address=[first.address, second.address], max_failures=0) as env,
    ):
        env.reset(0)
        play(env)
        assert env.engine.state.steps.tolist() == [1, 1]


def test_a_server_that_we_did_not_start_is_kept_and_never_told_to_exit(tmp_path):
    with ThreadServer() as server, unreal_env(tmp_path, address=[server.address], restart_after_resets=1) as env:
        for seed in range(3):
            env.reset(seed)

    assert [json.loads(request)["DataCmd"] for request in server.requests] == ["reset"] * 3
    assert server.connections == 1


def test_nobody_at_the_address(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with (
            unreal_env(tmp_path, address=[address], start_timeout=0.1) as env,
            pytest.raises(EnvFailure, match=rf"{address} took no connection.*world_0\.log"),
        ):
            env.reset(0)


def test_a_server_that_has_had_its_one_client_is_recognised(tmp_path):
    with socket.create_server(("127.0.0.1", 0), backlog=8) as used:  # as Unreal does, it listens and never accepts
        address = f"127.0.0.1:{used.getsockname()[1]}"
        with (
            unreal_env(tmp_path, address=[address], reply_timeout=0.1, max_failures=0) as env,
            pytest.raises(EnvFailure, match="only its first client, so restart"),
        ):
            env.reset(0)


def test_an_editor_with_its_own_step_length_is_pointed_out_once(tmp_path, capsys):
    with ThreadServer(step_seconds=1) as editor, unreal_env(tmp_path, address=[editor.address]) as env:
        env.reset(0)
        play(env), play(env)

    assert capsys.readouterr().err.count("steps last 0.976562 s, not this task's 0.46875 s") == 1


def test_a_level_without_the_observed_object(tmp_path):
    with (
        ThreadServer({0: shared(keyObjArr=[])}) as server,
        unreal_env(tmp_path, address=[server.address]) as env,
        pytest.raises(UserError, match=r"env\.observation\.objects=0"),
    ):
        env.reset(0)


@pytest.mark.parametrize("step_seconds", [0.5, 1.0])
def test_without_dice_both_backends_play_the_same_episodes(step_seconds, tmp_path):
    task = {"step_seconds": step_seconds, "units": {"drone": {"class_name": "RLA_UAV_Support_V2"}}}
    native, episodes = make_env(num_envs=1, seed=4, **task), 0
    with (
        ThreadServer(step_seconds=step_seconds) as server,
        unreal_env(tmp_path, address=[server.address], task=task) as env,
    ):
        env.reset(4)
        while episodes < 2:
            for block, expected in native.observe(0).blocks.items():
                np.testing.assert_allclose(getattr(env.observe(0), block), expected, rtol=1e-6)
            ours, theirs = (each.step(scripted(each, "random", "seq_fire")) for each in (env, native))
            np.testing.assert_array_equal(ours.teams[0].reward, theirs.teams[0].reward)
            assert ours.ended.end_reasons == theirs.ended.end_reasons
            episodes += len(ours.ended.worlds)
