import http.client
import json
import shutil
import signal
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from hmp_pl.commands.watch import run
from hmp_pl.errors import UserError
from hmp_pl.files import write_atomically
from hmp_pl.replay.server import LiveServer
from tests.helpers import HMP_PL, resume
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

            (folder / "checkpoints").mkdir()
            write_atomically(folder / "checkpoints/last.ckpt", b"not a checkpoint")
            expect(page.locator("#notice")).to_contain_text("damaged")

            shutil.copytree(league_run, folder, dirs_exist_ok=True)
            expect(page.locator("#caption")).to_contain_text("episode 0 · update 2 ")
            expect(page.locator("#notice")).to_be_hidden()
            page.evaluate("player.seek(0)")
            resume(folder, max_updates=3)
            finish_episode()
            expect(page.locator("#caption")).to_contain_text("episode 1 · update 3 ")
            page.close()

            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 0
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server():
    with LiveServer("127.0.0.1", 0, lambda episode: grid_replay()) as server:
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
