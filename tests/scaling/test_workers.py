"""Both modes of `rollout=ray`, with real workers and payloads but a stand-in for Ray, which is slow to start."""

import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from hmp_pl.commands.composition import load_config
from hmp_pl.commands.resuming import resumed_config
from hmp_pl.datamodules.remote import worker_pool as workers
from hmp_pl.datamodules.remote.payloads import pack, unpack
from hmp_pl.datamodules.remote.worker import Worker
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, TeamPlan
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training import worlds
from hmp_pl.training.assembly import build_job
from tests.envs.pettingzoo_envs.opening import GAMES, TINY
from tests.envs.realm.staging import SMALL
from tests.envs.uhmap.unreal.servers import ThreadServer
from tests.helpers import differences, load, resume, rows, training_state
from tests.scaling.jobs import SELF_PLAY, assert_same_segment, collect, opened_job, sabotage, short_config, train

both_modes = pytest.mark.parametrize("mode", ["rollout.mode=worker", "rollout.mode=central"])
EVERY_STEP = {"rollout.mode=worker": ("collect", 2), "rollout.mode=central": ("step", 6)}  # in the second update


class ActorsInThisProcess:
    def hire(self, cpus):
        return Worker(fetch=lambda payload: payload)

    def dismiss(self, actor):
        pass

    def put(self, payload):
        return payload

    def send(self, actor, *request):
        return actor, request

    def receive(self, ticket, timeout):
        actor, request = ticket
        if fault := getattr(actor, "fault", None):
            raise fault
        return actor.answer(*request)


def kill(actor):
    actor.fault = workers.WorkerLost("it was killed")


@pytest.fixture(autouse=True)
def _no_ray(monkeypatch):
    monkeypatch.setattr(workers, "RayActors", ActorsInThisProcess)
    monkeypatch.setattr(worlds, "local_cluster", lambda cpus: nullcontext("127.0.0.1:1"))
    monkeypatch.setattr(worlds, "joined", lambda address: nullcontext())


def test_a_parcel_is_smaller_than_its_arrays_and_gives_them_back_writable():
    content = {"large": np.arange(2**16) % 7, "strided": np.arange(2**16)[::2], "small": np.ones(3, bool)}
    back = unpack(payload := pack(content))

    assert payload.size < content["large"].nbytes / 2 < payload.unpacked_size
    for name, array in content.items():
        np.testing.assert_array_equal(back[name], array, strict=True)
        assert back[name].flags.writeable


@both_modes
@pytest.mark.parametrize(
    "overrides",
    [
        ("model=recurrent", "opponent=learner", "env.num_envs=7"),
        ("env=pettingzoo", f"env.id={GAMES}", "env.teams=apart", *TINY),
        SMALL,
    ],
    ids=["two learners with memory", "pettingzoo with truncation", "the realm"],
)
def test_three_workers_give_the_segments_of_the_local_collector(tmp_path, mode, overrides):
    configure = (lambda *given: load_config(given)) if overrides[0].startswith("env=") else short_config
    spread = configure(*overrides, "rollout=ray", "rollout.workers=3", mode)
    with opened_job(configure(*overrides), tmp_path) as local, opened_job(spread, tmp_path) as remote:
        for _ in range(2):
            collect(local), collect(remote)
            for team, segment in local.data.segments.items():
                assert_same_segment(remote.data.segments[team], segment)
        assert local.data.progress.episodes > 0


@both_modes
def test_self_play_with_a_league_meets_the_same_opponents_and_resumes_exactly(tmp_path, mode):
    game = (*SELF_PLAY, "opponent.players=[march]", "opponent.at_once=3")
    local = train(tmp_path / "local", *game, "max_updates=4")
    unbroken = train(tmp_path / "unbroken", *game, "rollout=ray", mode, "max_updates=4")
    broken = train(tmp_path / "broken", *game, "rollout=ray", mode, "max_updates=2")

    resume(broken, max_updates=4)

    assert differences(training_state(broken), training_state(unbroken)) == []
    for key in ("train/return", "league/frozen_share", "pool/win_rate", "episodes"):
        assert [row[key] for row in rows(unbroken)] == [row[key] for row in rows(local)]
    assert any(row["league/frozen_share"] for row in rows(unbroken))


def test_a_frozen_actor_travels_once(tmp_path):
    config, sent = short_config("rollout=ray"), []
    with worlds.open_worlds(config, tmp_path, threads=1) as opened:
        job = build_job(config, RunFolder(Path()), opened.env, opened.workers)
        frozen = TeamPlan.of(NetworkPlayer(job.main.frozen_actor(), greedy=True))
        for changes in ({}, vars(frozen), {}):
            job.data.plan = job.data.plan.with_team(1, **changes)
            collect(job)
            sent.append(opened.workers.finish_update()["sent_bytes"])

    assert [round(amount / sent[0]) for amount in sent] == [1, 2, 1]


@both_modes
def test_a_lost_worker_is_replaced_and_the_run_still_resumes_exactly(tmp_path, monkeypatch, mode):
    method, call = EVERY_STEP[mode]
    for name, updates in [("unbroken", 3), ("broken", 2)]:
        with monkeypatch.context() as patch:
            sabotage(patch, method, [call], kill)
            train(tmp_path / name, "rollout=ray", mode, f"max_updates={updates}")

    resume(tmp_path / "broken", max_updates=3)

    assert [row["ray/replaced"] for row in rows(tmp_path / "broken")] == [0, 1, 0]
    assert differences(training_state(tmp_path / "broken"), training_state(tmp_path / "unbroken")) == []


@pytest.mark.parametrize("method", ["step", "observe"])
def test_in_central_mode_only_the_lost_worlds_are_cut_and_they_bootstrap(tmp_path, monkeypatch, method):
    sabotage(monkeypatch, method, [1], kill)
    with opened_job(short_config("rollout=ray", "rollout.mode=central"), tmp_path) as job:
        segment = collect(job)

    assert segment.truncated.all(dim=2).nonzero().tolist() == [[0, world] for world in range(4, 8)]
    np.testing.assert_array_equal(segment.final_observations[0].entities, segment.observation.entities[0])


@both_modes
def test_a_worker_lost_while_saving_starts_afresh_on_resuming(tmp_path, monkeypatch, mode):
    with monkeypatch.context() as patch:
        for method in ("env_state", "match_state"):
            sabotage(patch, method, [1], kill)
        train(tmp_path, "rollout=ray", mode, "max_updates=1")

    resume(tmp_path, max_updates=2)

    assert [row["episodes"] for row in rows(tmp_path)] == [0, 4]  # the other four worlds are an update behind


def test_a_silent_worker_counts_as_lost_and_too_many_losses_stop_the_run(tmp_path, monkeypatch, capsys):
    sabotage(monkeypatch, "collect", [2, 3], lambda actor: setattr(actor, "fault", TimeoutError()))

    with pytest.raises(RunFailure, match=r"(?s)worker 1 .*rollout.max_failures=1.*last good checkpoint"):
        train(tmp_path, "rollout=ray", "rollout.max_failures=1", "max_updates=4")

    assert "no reply within rollout.reply_timeout" in capsys.readouterr().err
    assert len(rows(tmp_path)) == 2


@both_modes
def test_each_worker_attaches_to_its_own_unreal_server_and_evaluation_borrows_them(tmp_path, mode):
    with ThreadServer() as first, ThreadServer() as second:
        servers = ("env.backend=unreal", f"env.unreal.address=['{first.address}','{second.address}']", "env.num_envs=2")
        short = ("env.max_steps=4", "rollout.steps=4", "evaluation.every_env_steps=8", "evaluation.episodes=2")
        train(tmp_path, *servers, *short, "rollout=ray", mode, "max_updates=2")

    assert [(row["episodes"], row["eval/episode_length"]) for row in rows(tmp_path)] == [(2, 4), (4, 4)]
    assert (first.connections, second.connections) == (1, 1)


def test_a_resume_with_another_layout_keeps_the_learner_and_restarts_the_episodes(tmp_path, capsys):
    train(tmp_path, "max_updates=1")

    resume(tmp_path, max_updates=3, rollout=short_config("rollout=ray").rollout)

    assert "episodes under way start again" in capsys.readouterr().err
    assert [row["episodes"] for row in rows(tmp_path)] == [0, 0, 8]
    assert load(tmp_path)["global_step"] == 3 * 2 * 2  # updates, minibatches, and Muon with Adam


def test_a_resume_may_change_the_layout():
    def resumed(saved, *overrides):
        return resumed_config(saved, load_config(overrides), overrides)

    local = load_config(["env.num_envs=8"])
    spread = resumed(local, "rollout=ray", "rollout.address=127.0.0.1:6379", "trainer=ddp")

    assert (spread.rollout.workers, spread.rollout.steps, spread.trainer.devices) == (2, 512, 2)
    assert resumed(spread, "rollout=local", "trainer=default") == local
    assert resumed(spread, "rollout=ray", "rollout.address=127.0.0.1:6379") == spread
    with pytest.raises(UserError, match="cannot change"):
        resumed(spread, "rollout.steps=3")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["rollout.workers=4"], "rollout.workers needs rollout=ray"),
        (["rollout=ray", "rollout.workers=0"], "rollout.workers=0"),
        (["rollout=ray", "rollout.workers=9", "env.num_envs=8"], "needs a world for each"),
        (["rollout=ray", "rollout.address=auto"], "should be host:port"),
        (["trainer=ddp", "env.num_envs=7"], "env.num_envs=7 must be a multiple of trainer.devices=2"),
        (["trainer=ddp", "rollout=ray", "rollout.workers=3"], "rollout.workers=3 must be a multiple"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        load_config(overrides)


def test_without_ray_only_its_rollout_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)

    with pytest.raises(UserError, match=r"pip install -e '.\[ray\]'"):
        train(tmp_path / "refused", "rollout=ray")

    assert not (tmp_path / "refused").exists()
    assert len(rows(train(tmp_path / "local", "max_updates=1"))) == 1


def test_a_resume_shares_out_the_worlds_of_the_run_and_not_the_default_ones():
    def resumed(*overrides):
        return resumed_config(load_config(["env.num_envs=48"]), load_config(["resume=run", *overrides]), overrides)

    assert resumed("trainer.devices=3").trainer.devices == 3
    with pytest.raises(UserError, match="num_envs=48 must be a multiple"):
        resumed("trainer.devices=32")
