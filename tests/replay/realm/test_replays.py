import json
import re
import shutil
import threading
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageSequence
from playwright.sync_api import expect

from hmp_pl.api import evaluate
from hmp_pl.commands import replay, watch
from hmp_pl.errors import UserError
from hmp_pl.replay.page import replay_page
from hmp_pl.replay.reading import read_replay
from hmp_pl.replay.realm.format import RealmReplay
from hmp_pl.replay.realm.gif import pictures
from hmp_pl.replay.server import LiveServer

BLUE, ORANGE = [0x56, 0xB4, 0xE9], [0xE6, 0x9F, 0x00]


def duel():
    """Agent 0 eats the forest at (2, 1), and then kills agent 1, which has stood still. Only agent 0 has a critic."""

    def life(population, x, y, **more):
        steady = dict.fromkeys(("health", "food", "water"), [8] * len(x))
        return {"population": population, "born": 0, "x": x, "y": y, "frozen": [0] * len(x), **steady, **more}

    terrain = ["!!!!!!", "!.T..!", "!....!", "!~#..!", "!....!", "!!!!!!"]
    values = [tile % 6 if letter in ".T" else None for tile, letter in enumerate("".join(terrain))]
    return RealmReplay.model_validate(
        {
            **{"title": "</script><b>", "caption": "", "num_steps": 4, "terrain": terrain, "border": 1},
            "changes": [[8], [], [], []],
            "limits": {"health": 10, "food": 32, "water": 32, "immune_ticks": 0, "sight": 2},
            "styles": ["melee"],
            "populations": [{"name": "ours", "controller": "a", "value_map": values}, {"name": "b", "controller": "b"}],
            "lives": [
                life(0, [1, 2, 3, 3, 3], [1, 1, 1, 1, 2], value=[1, 2, 3, 4]),
                life(1, [4] * 3, [1] * 3, death={"cause": "killed", "x": 4, "y": 1}),
            ],
            "attacks": [(3, 0, 1, 0, 8)],
        }
    )


@pytest.fixture(scope="module")
def recorded(realm_run, tmp_path_factory):
    file = tmp_path_factory.mktemp("replays") / "realm.json"
    replay.run([str(realm_run), "--opponent=hunter", "--episode=1", "--ticks=60", "-o", str(file)])
    return file


def test_a_replay_shows_the_lives_that_eval_counts(recorded, realm_run, tmp_path):
    evaluate(realm_run, opponent="hunter", episodes=2, csv_file=tmp_path / "lives.csv")
    counted = [line.split(",")[3:5] for line in (tmp_path / "lives.csv").read_text().splitlines()[-2:]]
    shown = read_replay(recorded)
    for population, (lives, ticks) in enumerate(counted):
        ages = [min(len(life.x), 8) for life in shown.lives if life.population == population and life.born < 8]
        assert (len(ages), sum(ages)) == (int(lives), int(ticks))
    assert [bool(one.value_map) for one in shown.populations] == [True, False]
    for life in shown.lives:
        assert len(life.value) == (0 if life.population else len(life.x) - (life.death is None))
    dealt = Counter()
    for tick, _, victim, _, damage in shown.attacks:
        dealt[victim, tick] += damage
    killed = {index: life for index, life in enumerate(shown.lives) if life.death and life.death.cause == "killed"}
    assert killed
    assert all(dealt[index, life.born + len(life.x)] == life.health[-1] for index, life in killed.items())


def test_the_killer_is_whoever_struck_last_and_not_the_last_in_the_file(tmp_path):
    arguments = ["hunter", "--env=realm", "--ticks=200", "-o", str(tmp_path / "hunt.json")]
    replay.run(arguments)
    shown = read_replay(tmp_path / "hunt.json")

    not_listed_last = 0
    for index, life in enumerate(shown.lives):
        end = life.born + len(life.x)
        attackers = [attacker for tick, attacker, victim, *_ in shown.attacks if (tick, victim) == (end, index)]
        if life.death and life.death.cause == "killed":
            assert life.death.killer in attackers
            not_listed_last += life.death.killer != attackers[-1]
        elif life.death:
            assert life.death.killer is None
    assert not_listed_last


@pytest.mark.parametrize(("killer", "text"), [(0, "killed by agent 0,"), (None, "killed by agent 0 or 2,")])
def test_the_viewer_names_the_killer_or_else_all_who_may_have_been(visit, tmp_path, killer, text):
    content = duel().model_dump()
    content["lives"].append(content["lives"][0])
    content["lives"][1]["death"]["killer"] = killer
    content["attacks"] = [(3, 0, 1, 0, 4), (3, 2, 1, 0, 4)]
    (tmp_path / "duel.html").write_text(replay_page(RealmReplay.model_validate(content)), encoding="utf-8")
    page = visit((tmp_path / "duel.html").as_uri())
    page.locator("#scrub").fill("4")
    page.evaluate("player.set({ selected: 1 })")
    expect(page.locator("#inspector")).to_contain_text(text)


def test_a_gif_is_drawn_from_the_data(tmp_path):
    (tmp_path / "duel.json").write_bytes(duel().to_json())
    replay.run([str(tmp_path / "duel.json"), "-o", str(tmp_path / "duel.gif")])
    with Image.open(tmp_path / "duel.gif") as gif:
        first, _, _, _, last = (picture.convert("RGB") for picture in ImageSequence.Iterator(gif))
    assert last.tobytes() == list(pictures(duel(), every=3))[2].convert("RGB").tobytes()
    # A tile is 90 pixels.
    assert (first.getpixel((135, 135)), last.getpixel((315, 225))) == ((0, 114, 178),) * 2
    assert (first.getpixel((225, 135)), last.getpixel((225, 135))) == ((140, 196, 140), (222, 210, 164))


def test_mistakes_are_named(recorded, realm_run, tmp_path):
    content = json.loads(recorded.read_text())
    for change, message in [
        ({"format_version": 2}, "upgrade hmp_pl"),
        ({"num_steps": 59}, "a list per tick"),
        ({"terrain": content["terrain"][1:]}, "should be square"),
        ({"attacks": [[1, 0, 10**6, 0, 1]]}, "there is no life"),
    ]:
        (tmp_path / "bad.json").write_text(json.dumps(content | change))
        with pytest.raises(UserError, match=message):
            read_replay(tmp_path / "bad.json")
    for arguments, message in [
        ([str(realm_run), "--ticks=0"], "between 1 and 5,000"),
        ([str(realm_run), "--teammate=agent=1"], "one type of agent"),
        (["random", "--ticks=5"], "is for the realm"),
    ]:
        with pytest.raises(UserError, match=message):
            replay.run([*arguments, "-o", str(tmp_path / "out.html")])


def test_watch_checks_its_flags_against_the_runs_own_task_with_or_without_a_checkpoint(realm_run, tmp_path):
    def refusal(*flags):
        with pytest.raises(UserError) as error:
            watch.run([str(tmp_path), *flags, "--port=70000"])
        return str(error.value)

    assert "cannot listen" in refusal("--side=5", "--opponent=forager")  # the task is not known yet
    shutil.copy(realm_run / "config.yaml", tmp_path)
    assert "cannot listen" in refusal("--side=1", "--opponent=forager")
    assert "side 2 is not a team of realm" in refusal("--side=2")
    assert "'lined_attack' cannot play team 1" in refusal("--opponent=lined_attack")
    (tmp_path / "config.yaml").write_text("env: [")
    assert "not the config of a run" in refusal()
    shutil.copytree(realm_run, tmp_path, dirs_exist_ok=True)
    assert "cannot listen" in refusal("--side=1", "--opponent=forager", "--ticks=2")
    assert "side 2 is not a team of realm" in refusal("--side=2", "--ticks=2")


def colour_at(page, x, y):
    """In tiles, once the camera has settled."""
    return page.evaluate(
        """async ([x, y]) => {
            player.resize();
            for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
            const pixel = player.camera.project(x, y, 0);
            return [...player.scene.canvas.getContext("2d").getImageData(pixel.x, pixel.y, 1, 1).data].slice(0, 3);
        }""",
        [x, y],
    )


def test_the_viewer_shows_the_map_the_overlays_and_a_life(visit, tmp_path):
    (tmp_path / "duel.html").write_text(replay_page(duel()), encoding="utf-8")
    page = visit((tmp_path / "duel.html").as_uri())
    expect(page.locator("#title")).to_have_text("</script><b>")
    page.locator("#scrub").fill("4")
    assert (colour_at(page, 3.5, 2.5), colour_at(page, 2.5, 1.4)[1] < 70) == (BLUE, True)
    expect(page.locator("#scores")).to_have_text("1alive0starved1killed0fell in lava")
    page.keyboard.press("Home")
    assert (colour_at(page, 4.5, 1.5), colour_at(page, 2.5, 1.5)) == (ORANGE, [0x3F, 0x8F, 0x4F])  # the tree is back

    page.keyboard.press("End")
    page.click("#overlay-visits")
    expect(page.locator("#overlay-key")).to_contain_text("3 ticks")
    unvisited = np.array(colour_at(page, 1.1, 4.1))
    assert colour_at(page, 4.1, 1.1) == ORANGE
    assert colour_at(page, 2.1, 1.1) == pytest.approx((unvisited + BLUE) / 2, abs=1)  # log 2 over log 4
    page.click("#population-0")
    assert colour_at(page, 4.1, 1.1) == unvisited.tolist()

    page.keyboard.press("v")
    expect(page.locator("#overlay-key .ends")).to_have_text("1.04.0")
    assert (colour_at(page, 1.1, 4.1), colour_at(page, 4.1, 4.1)) == ([68, 1, 84], [253, 231, 37])
    page.click("#population-1")
    expect(page.locator("#overlay-key")).to_contain_text("no critic")

    page.keyboard.press("Home")
    colour_at(page, 0, 0)
    page.click("#scene", position=page.evaluate("(({ x, y }) => ({ x, y }))(player.scene.marks[1].pixel)"))
    page.keyboard.press("End")
    expect(page.locator("#inspector")).to_contain_text("killed by agent 0, aged 3")


def test_a_dead_agent_can_be_selected_and_has_no_health(visit, tmp_path):
    (tmp_path / "duel.html").write_text(replay_page(duel()), encoding="utf-8")
    page = visit((tmp_path / "duel.html").as_uri())
    page.locator("#scrub").fill("4")
    colour_at(page, 0, 0)
    health = page.locator("#inspector .vital").first

    page.click("#scene", position=page.evaluate("(({ x, y }) => ({ x, y }))(player.camera.project(4.5, 1.5, 0))"))

    expect(page.locator("#inspector")).to_contain_text("killed by agent 0")
    expect(health).to_have_text("health0")
    page.keyboard.press("Escape")
    page.click("#deaths >> text=1 · killed")
    page.locator("#scrub").fill("2")
    expect(health).to_have_text("health8")
    expect(page.locator("#deaths button")).to_have_count(0)


def test_a_live_page_changes_viewer_when_the_run_turns_out_to_be_a_realm(visit):
    def play(episode):
        return duel().model_copy(update={"caption": f"no. {episode}"})

    with LiveServer("127.0.0.1", 0, play, lambda: True) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            page = visit(server.url)
            expect(page.locator("#overlay-value")).to_be_visible()
            expect(page.locator("#caption")).to_have_text(re.compile(r"no\. [1-9]"))
            page.close()
        finally:
            server.shutdown()
