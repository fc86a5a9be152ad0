import http.client
import json
import shutil
import signal
import subprocess
import threading
import time

import pytest
from playwright.sync_api import expect

from hmp_pl.commands.watch import run
from hmp_pl.errors import UserError
from hmp_pl.replay.common.liveness import is_being_trained
from hmp_pl.replay.server import LiveServer
from hmp_pl.runs.folder import RunFolder
from hmp_pl.system.files import write_atomically
from tests.forked import Command
from tests.helpers import HMP_PL, resume, tiny
from tests.replay.samples import grid_replay


def test_it_waits_for_a_checkpoint_survives_a_bad_one_and_follows_the_newest(visit, league_run, tmp_path):
    def finish_episode():
        page.evaluate("player.set({ time: player.recording.num_steps, playing: true })")

    folder = tmp_path / "job"
    folder.mkdir()
    command = [*HMP_PL, "watch", str(folder), "--port=0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            page = visit(url)
            expect(page.locator("#notice")).to_contain_text("Waiting for the first checkpoint")

            expect(page.locator("#live")).to_have_text("Not live")
            with RunFolder(folder).claim():
                expect(page.locator("#live.lit")).to_have_text("Live")
            expect(page.locator("#live:not(.lit)")).to_have_text("Not live")

            write_atomically(folder / "checkpoints/last.ckpt", b"not a checkpoint")
            expect(page.locator("#notice")).to_contain_text("damaged")

            shutil.copytree(league_run, folder, dirs_exist_ok=True)
            expect(page.locator("#caption")).to_contain_text("episode 0 · update 2")
            expect(page.locator("#notice")).to_be_hidden()
            page.evaluate("player.seek(0)")
            resume(folder, max_updates=3)
            finish_episode()
            expect(page.locator("#caption")).to_contain_text("episode 1 · update 3")
            page.close()

            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 0
        finally:
            process.kill()


def test_a_run_is_live_until_its_job_is_killed(tmp_path):
    folder = tmp_path / "job"
    assert not is_being_trained(tmp_path)
    assert list(tmp_path.iterdir()) == []
    job = Command([*HMP_PL, "train", *tiny("run_dir=job", "logger=none", "max_env_steps=1e9")], tmp_path)
    try:
        while not (folder / "metrics.jsonl").exists():
            assert job.poll() is None, job.output()
            time.sleep(0.05)
        names = ("", "checkpoints", "checkpoints/last.ckpt", "checkpoints/update-1.ckpt")
        assert [is_being_trained(folder / name) for name in names] == [True, True, True, False]
    finally:
        job.kill()
    assert not is_being_trained(folder)


def test_a_paused_page_stops_claiming_to_be_live_when_watch_is_gone(browser):
    page = browser.new_page()
    with LiveServer("127.0.0.1", 0, lambda episode: grid_replay(), lambda: True) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            page.goto(server.url)
            page.click("#back")
            expect(page.locator("#live.lit")).to_have_text("Live")
        finally:
            server.shutdown()
    expect(page.locator("#live:not(.lit)")).to_have_text("Disconnected")
    page.close()


@pytest.fixture(scope="module")
def server():
    with LiveServer("127.0.0.1", 0, lambda episode: grid_replay(), lambda: True) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("host", "path", "status"),
    [
        ("localhost:9000", "/", 200),  # as through an SSH tunnel
        ("127.0.0.1", "/episodes/3", 200),
        ("[::1]:9000", "/", 200),
        ("example.test", "/", 403),
        ("localhost.example.test:8765", "/episodes/0", 403),
        ("", "/", 403),
        ("localhost", "/pyproject.toml", 404),
        ("localhost", "/../pyproject.toml", 404),
        ("localhost", "/episodes/-1", 404),
    ],
)
def test_it_answers_only_to_its_own_name_and_serves_no_files(server, host, path, status):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port, timeout=60)
    connection.request("GET", path, headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()


def test_mistakes_are_refused_before_serving(server, league_run, tmp_path):
    mistakes = {
        "does not exist": [tmp_path / "typo"],
        "did you mean": [league_run.parent],
        "neither a run folder": [tmp_path, "--opponent=nobody"],
        "cannot play this team": [league_run, "--env=uhmap_huge"],
        "choose another --port": [tmp_path, f"--port={server.server_port}"],
        "127.0.0.1:70000": [tmp_path, "--port=70000"],
    }
    for message, arguments in mistakes.items():
        with pytest.raises(UserError, match=message):
            run(list(map(str, arguments)))
