"""The page in a real browser. The `visit` fixture fails any test that logs an error or reaches for the network."""

import json
import math
import shutil

import pytest
from playwright.sync_api import expect

from hmp_pl.commands.replay import run
from hmp_pl.replay.page import replay_page
from tests.replay.samples import furnished_replay, grid_replay, grid_world, short_episode

TEAM_COLOURS = [[0x56, 0xB4, 0xE9], [0xE6, 0x9F, 0x00], [0xCC, 0x79, 0xA7]]
MARKUP = "</script><b>"


@pytest.fixture
def show(visit, tmp_path):
    def open_replay(replay, **options):
        (tmp_path / "replay.html").write_text(replay_page(replay), encoding="utf-8")
        page = visit((tmp_path / "replay.html").as_uri(), **options)
        expect(page.locator("#play")).to_be_visible()
        return page

    return open_replay


def seek(page, frame):
    page.locator("#scrub").fill(str(frame))


def drawn(page):
    """Once the picture has settled: each unit's place on the page, and the colour there."""
    marks = page.evaluate("""async () => {
        const places = () => JSON.stringify(player.scene.marks.map(({ pixel }) => pixel));
        for (let before; before !== places(); ) {
            before = places();
            for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
        }
        const { canvas } = player.scene;
        const { left, top } = canvas.getBoundingClientRect();
        return player.scene.marks.map(({ unit, pixel: { x, y } }) =>
            [unit.id, x + left, y + top, [...canvas.getContext("2d").getImageData(x, y, 1, 1).data].slice(0, 3)]);
    }""")
    return {uid: ((x, y), colour) for uid, x, y, colour in marks}


def places(page):
    return {uid: place for uid, (place, _) in drawn(page).items()}


def test_it_plays_between_steps_pauses_steps_and_scrubs(show, battle):
    page, last = show(battle), battle.num_steps
    page.wait_for_function("() => player.time > 1 && player.time % 1 > 0")
    page.click("#play")
    paused_at = page.evaluate("player.time")
    drawn(page)
    assert page.evaluate("player.time") == paused_at

    seek(page, 20)
    page.click("#forward")
    page.keyboard.press("ArrowRight")
    page.click("#back")
    expect(page.locator("#clock")).to_have_text(f"step 21 / {last}")
    for team, score in enumerate(page.locator(".score").all()):
        expect(score).to_contain_text(f"{sum(u.team == team and u.is_alive(21) for u in battle.units)} alive")
    expect(page.locator("#result")).to_be_hidden()

    box = page.locator("#timeline").bounding_box()
    page.mouse.click(box["x"] + box["width"] * 10 / last, box["y"] + 20)
    expect(page.locator("#clock")).to_have_text(f"step 10 / {last}")


def test_it_stops_at_the_result_unless_it_loops(show, battle):
    page = show(battle)
    page.select_option("#speed", "8")
    seek(page, battle.num_steps - 2)
    page.click("#play")
    expect(page.locator("#result")).to_contain_text(f"Won by lined_attack · {battle.result.reason}")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")

    page.click("#loop")
    seek(page, battle.num_steps - 2)
    page.click("#play")
    page.wait_for_function(f"() => player.time < {battle.num_steps - 2}")


def test_the_top_view_is_a_map_of_the_recording(show, battle):
    page, frame = show(battle), 22
    seek(page, frame)
    shown = places(page)
    living = {uid: (u.x[frame], u.y[frame]) for uid, u in enumerate(battle.units) if u.is_alive(frame)}

    assert 2 < len(living) < 20
    assert shown.keys() == living.keys()
    first, last = min(living), max(living)
    scale = math.dist(shown[first], shown[last]) / math.dist(living[first], living[last])
    for uid, place in living.items():
        expected = [shown[first][axis] + scale * (place[axis] - living[first][axis]) for axis in (0, 1)]
        assert shown[uid] == pytest.approx(expected, abs=0.01)

    seek(page, 0)
    assert all(colour == TEAM_COLOURS[uid // 10] for uid, (_, colour) in drawn(page).items())


@pytest.mark.parametrize("view", ["top", "orbit"])
def test_a_click_shows_what_the_unit_saw_and_decided(show, battle, view):
    page, frame = show(battle), 12
    uid, unit = next((uid, unit) for uid, unit in enumerate(battle.units[:10]) if uid and unit.is_alive(frame))
    seek(page, frame)
    page.click(f"#view-{view}")
    page.mouse.click(*places(page)[uid])

    expect(page.locator("#inspector h2")).to_have_text(unit.name)
    expect(page.locator("#controller")).to_have_text(unit.controller)
    expect(page.locator("#hp")).to_have_text(f"{math.ceil(unit.hp[frame])} of {unit.max_hp}")
    expect(page.locator("#order")).to_have_text(battle.orders[unit.order[frame]])
    expect(page.locator("#ranges")).to_contain_text(f"fire{battle.kinds[unit.kind].ranges['fire']:,.0f} cm")
    expect(page.locator("#sees button")).to_have_text([battle.units[seen].name for seen in unit.sees[frame]])
    action, chances = unit.choices[0].chosen[frame], unit.choices[0].probabilities[frame]
    expect(page.locator(".chosen")).to_have_text(f"{battle.teams[0].heads[0][action]}{chances[action] / 10:.1f}%")
    value = float(page.inner_text("#value").replace("\N{MINUS SIGN}", "-"))
    assert value == pytest.approx(unit.value[frame], abs=0.0051)

    page.keyboard.press("Escape")
    page.click("#roster [data-unit='0']")
    expect(page.locator("#controller")).to_contain_text("league member 1")


def test_the_mouse_pans_zooms_and_orbits(show, battle):
    def drag(start, right, down):
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(start[0] + right, start[1] + down, steps=3)
        page.mouse.up()

    page = show(battle)
    seek(page, 0)
    start = places(page)
    drag(start[1], 40, -20)
    panned = places(page)
    assert panned[5] == pytest.approx((start[5][0] + 40, start[5][1] - 20), abs=0.1)
    expect(page.locator("#inspector")).to_be_hidden()

    page.mouse.wheel(0, -300)
    zoomed = places(page)
    assert zoomed[1] == pytest.approx(panned[1], abs=1)
    assert math.dist(zoomed[1], zoomed[5]) > 1.3 * math.dist(panned[1], panned[5])

    page.click("#follow")
    assert places(page)[5] == pytest.approx(start[5], abs=0.1)
    page.click("#view-orbit")
    tilted = places(page)
    drag((300, 200), 150, 0)
    assert math.dist(start[1], tilted[1]) > 10
    assert math.dist(tilted[1], places(page)[1]) > 10


def test_on_a_phone_fingers_pinch_and_select(show, battle):
    page = show(battle, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    seek(page, 0)
    start = places(page)
    page.touchscreen.tap(*start[15])
    expect(page.locator("#inspector h2")).to_have_text(battle.units[15].name)

    screen = page.context.new_cdp_session(page)
    for kind, spread in [("touchStart", 40), ("touchMove", 60), ("touchMove", 80)]:
        fingers = [{"x": 180 + sign * spread, "y": 320, "id": sign + 1} for sign in (-1, 1)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    pinched = places(page)
    assert math.dist(pinched[1], pinched[15]) == pytest.approx(2 * math.dist(start[1], start[15]), rel=0.02)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_phone_on_its_side_shows_the_field_and_every_control(show, battle):
    page = show(battle, viewport={"width": 667, "height": 375}, has_touch=True, is_mobile=True)
    for control in ("#scene", "#timeline", "#play", "#loop"):
        expect(page.locator(control)).to_be_in_viewport(ratio=0.99)
    assert page.locator("#scene").bounding_box()["height"] > 375 / 2


def test_an_action_at_zero_is_listed_only_if_it_was_chosen(show):
    world = grid_world()
    world["teams"][0]["heads"] = [["wait", "illegal", "rare"]]
    world["units"][0]["choices"] = [{"chosen": [0, 2], "probabilities": [[1000, 0, 0]] * 2}]
    page = show(grid_replay(**world))
    page.click("#roster [data-unit='0']")
    seek(page, 0)
    expect(page.locator(".action")).to_have_text(["wait100.0%"])
    seek(page, 1)
    expect(page.locator(".action")).to_have_text(["wait100.0%", "rare0.0%"])


def test_three_teams_births_and_several_heads_need_no_other_viewer(show):
    page = show(grid_replay())
    seek(page, 1)
    assert drawn(page).keys() == {0, 1}
    seek(page, 3)
    assert {uid: colour for uid, (_, colour) in drawn(page).items()} == {0: TEAM_COLOURS[0], 2: TEAM_COLOURS[2]}
    page.mouse.click(*places(page)[2])
    expect(page.locator(".chosen")).to_have_text(["north60.0%", "range20.0%"])
    seek(page, 0)
    expect(page.locator("#status")).to_have_text("appears at step 2")


@pytest.mark.parametrize("kind", ["beam", "heal", "missile"])
def test_an_effect_is_drawn_only_while_it_lasts(show, kind):
    def field_at(page, frame):
        seek(page, frame)
        drawn(page)
        return page.evaluate("player.scene.canvas.toDataURL()")

    path = [[2.5, 4, 8, 0], [3.2, 12, 12, 0]]
    effect = {"kind": kind, "source": 0, "target": 2, "start": 2.5, "end": 3.2, "path": path}
    plain, page = show(grid_replay()), show(grid_replay(effects=[effect]))
    assert [field_at(page, frame) != field_at(plain, frame) for frame in (2, 3, 4)] == [False, True, False]


def test_the_other_tasks_show_what_was_recorded(show):
    def at_the_end(task):
        replay = short_episode(task)[1]
        page = show(replay, reduced_motion="reduce")
        seek(page, replay.num_steps)
        return replay, page

    replay, page = at_the_end("uhmap_reproduce")
    expect(page.locator("#view-orbit")).to_have_attribute("aria-pressed", "true")
    marks = drawn(page)
    paints = [replay.statuses[unit.status[-1]].colour for unit in replay.units]
    assert [f"#{bytes(marks[uid][1]).hex()}" for uid in range(20)] == paints[:20]
    expect(page.locator("#result")).to_have_text("Ended · time limit")

    replay, page = at_the_end("uhmap_flag_capture")
    holder = replay.objects[0].holder[10]
    seek(page, 10)
    drawn(page)
    (flag,) = page.evaluate("player.scene.objects.map(({ x, y, colour }) => [x, y, colour])")
    unit = replay.units[holder]
    assert flag == [unit.x[10], unit.y[10], f"#{bytes(TEAM_COLOURS[unit.team]).hex()}"]
    page.click(f"#roster [data-unit='{holder}']")
    expect(page.locator("#holds")).to_have_text("flag")

    replay, page = at_the_end("uhmap_formation")
    drawn(page)
    cubes = page.evaluate("player.scene.objects.map(({ x, y }) => [x, y])")
    assert cubes == [[cube.x[-1], cube.y[-1]] for cube in replay.objects]

    replay, page = at_the_end("uhmap_prey_predator")
    expect(page.locator("#result")).to_have_text("Won by chase · all prey caught")
    expect(page.locator("#gauge")).to_contain_text("units in play")
    seek(page, 12)
    caught = next(uid for uid, unit in enumerate(replay.units) if unit.status[12] >= 0)
    page.click(f"#roster [data-unit='{caught}']")
    expect(page.locator("#status")).to_have_text("caught")
    expect(page.locator("#hp")).to_have_count(0)


def test_a_run_named_like_markup_shows_as_text(visit, league_run, tmp_path):
    # A slash cannot be in a folder's name, so the markup spans the run and its checkpoint.
    checkpoint = tmp_path / "<" / "checkpoints" / "script><b>"
    checkpoint.parent.mkdir(parents=True)
    shutil.copy(league_run / "checkpoints/last.ckpt", checkpoint)
    run([str(checkpoint), "-o", str(tmp_path / "named.html")])
    page = visit((tmp_path / "named.html").as_uri())

    expect(page.locator(".score .name").first).to_have_text(MARKUP)
    expect(page.locator("h1")).to_contain_text(f"{MARKUP} against lined_attack")
    assert page.title() == f"{MARKUP} against lined_attack"
    assert page.locator("b").count() == 0


def test_every_name_in_a_replay_shows_as_text(show):
    text = json.dumps(grid_world() | {"result": {"winners": [2], "reason": "over"}})
    for name in ("Foragers", "a grid", "crab", "crabs", "forager", "population 2", "north", "over"):
        text = text.replace(f'"{name}"', f'"{MARKUP}<img src=x>$title"')
    page = show(grid_replay(**json.loads(text)))
    page.click("#roster [data-unit='2']")
    seek(page, 3)
    expect(page.locator("#controller")).to_have_text(f"{MARKUP}<img src=x>$title")
    seek(page, 4)
    expect(page.locator("#result")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_the_banner_names_the_deciding_rule_as_text(show):
    page = show(grid_replay(result={"winners": [0], "reason": "time limit", "decided_by": MARKUP}))
    seek(page, 4)
    assert page.inner_text("#result") == f"Won by ants · time limit ({MARKUP})"


def test_the_banner_is_whole_and_clear_of_the_field_on_any_screen(show):
    page = show(grid_replay(result={"winners": [0], "reason": "time limit", "decided_by": "more survivors, 7 to 5"}))
    for width, height in [(1000, 700), (360, 800), (568, 320)]:
        page.set_viewport_size({"width": width, "height": height})
        seek(page, 3)
        expect(page.locator("#result")).to_be_hidden()
        field = page.locator("#scene").bounding_box()

        seek(page, 4)

        expect(page.locator("#result")).to_be_visible()
        expect(page.locator("#result")).to_be_in_viewport(ratio=0.99)
        banner = page.locator("#result").bounding_box()
        assert banner["y"] + banner["height"] <= field["y"]
        assert page.locator("#scene").bounding_box() == field


def test_the_longest_step_count_is_whole_on_any_screen(show):
    teams = [team | {"returns": [0] * 5001, "gauge": [1] * 5001} for team in grid_world()["teams"]]
    page = show(grid_replay(num_steps=5000, teams=teams))
    seek(page, 5000)
    for width, height in [(320, 800), (360, 800), (414, 800), (568, 320), (667, 375), (730, 700)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.locator("#clock").evaluate("(clock) => clock.scrollWidth <= clock.clientWidth"), width
        for control in ("#clock", "#loop"):
            expect(page.locator(control)).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_obstacles_hide_no_unit_and_a_neutral_one_is_selected_but_not_scored(show):
    def brightness(x, y, z=0):
        drawn(page)
        return page.evaluate(f"""() => {{
            const {{ x, y }} = player.camera.project({x}, {y}, {z});
            return player.scene.canvas.getContext("2d").getImageData(x, y, 1, 1).data[0];
        }}""")

    page = show(furnished_replay(), reduced_motion="reduce")
    expect(page.locator("#obstacles > span")).to_have_text(["zoneblocks nothing", "wallblocks driving, sight"])
    expect(page.locator(".score")).to_have_count(3)
    outside, in_zone, on_wall = brightness(15.5, 20), brightness(15.5, 12.5), brightness(1.5, 9.5)
    assert outside < in_zone < on_wall - 30
    seek(page, 3)
    assert brightness(15.5, 12.5) < in_zone
    assert page.evaluate("[1.4, 1.6].map((at) => player.recording.stateOf(player.recording.units[3], at).x)") == [5, 11]

    place, colour = drawn(page)[3]
    assert colour == [0xC9, 0xD3, 0xE0]
    page.mouse.click(*place)
    expect(page.locator("#team")).to_have_text("none")
    expect(page.locator("#hp")).to_have_text("10 of 10")

    page.keyboard.press("Escape")
    page.evaluate("player.aim({ orbiting: true, tilt: 1 }); player.resize()")
    assert brightness(2.5, 10, 2) > in_zone + 30  # the wall's near side
    red, _, blue = drawn(page)[0][1]  # the ant behind it
    assert blue > 2 * red
