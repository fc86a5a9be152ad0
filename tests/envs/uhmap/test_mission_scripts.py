"""The scripts of the tasks other than the battles, on made-up worlds."""

import numpy as np
import pytest

from hmp_pl.envs.uhmap.units.commands import Verb
from hmp_pl.envs.uhmap.world import Event
from tests.envs.uhmap.desk import Desk
from tests.envs.uhmap.tasks import make_env, scripted

FIRST, SECOND = [700, -3300], [-3000, 700]  # the landmarks


class Stage:
    def __init__(self, task, name, team=0, **changes):
        env = make_env(f"uhmap_{task}", num_envs=1, **changes)
        self.world, self._player = env.engine.state, (team, name)
        self._desk = Desk(env.settings.model_copy(update={"scripts": ((name,),)}), self.world)

    def ask(self, places=(), dead=(), step=None):
        """`places` are the x and y of the first units."""
        self.world.position[0, : len(places), :2] = np.reshape(places, (-1, 2))
        self.world.alive[0, list(dead)] = False
        self.world.steps[:] = self.world.steps if step is None else step
        orders = self._desk.orders(*self._player)
        self.verbs, self.arguments = orders.verb[0].tolist(), orders.argument[0].tolist()
        self.points = orders.point[0, :, :2].round().tolist()
        return self


def test_those_ahead_wait_before_the_post():
    stage = Stage("attack_post", "attack_post").ask([(6000, 0), (5000, 0), (4000, 0)], dead=range(3, 8))

    assert (stage.verbs[:3], stage.arguments[:2]) == ([Verb.ATTACK, Verb.ATTACK, Verb.IDLE], [8, 8])


def test_the_escape_scripts():
    assert Stage("escape", "escape_green").ask(dead=[8]).arguments == [8] * 8
    assert Stage("escape", "escape_red", 1).ask().points == [[-1, 0], [-1, 0], [1, 0], [1, 0]]


def test_a_chaser_passes_over_caught_prey():
    stage = Stage("prey_predator", "chase", 1, teams=[["prey", "prey"], ["predator"]])
    assert stage.ask([(900, 0), (-2000, 0), (0, 0)]).points == [[900, 0]]

    stage.world.events[0, 0], stage.world.num_events[0] = (Event.CAUGHT, 0), 1
    assert stage.ask(step=1).points == [[-2000, 0]]
    stage.world.num_events[0] = 0
    assert stage.ask(step=2).points == [[-2000, 0]]
    assert stage.ask(step=0).points == [[900, 0]]


def test_a_carrier_assault_launches_two_drones_at_a_time():
    stage = Stage("carrier", "carrier_assault", 1)

    assert stage.ask().verbs[:3] == [Verb.DETACH, Verb.DETACH, Verb.IDLE]
    assert stage.ask([(7, 8)], step=9).verbs[:5] == [Verb.ATTACK, Verb.PATROL, Verb.DETACH, Verb.DETACH, Verb.PATROL]
    assert (stage.arguments[0], stage.points[1]) == (0, [7, 8])
    assert stage.ask(dead=[0, 1]).arguments[0] == 2


def test_one_runs_for_the_flag_and_the_rest_circle():
    stage = Stage("flag_capture", "capture_flag")

    assert stage.ask(dead=[0], step=10).points[1:4] == [[0, 0], [2000, 0], [1247, -1564]]
    assert stage.ask([(0, 0), (900, 0), (30, 20)]).points[1:3] == [[2000, 0], [0, 0]]


def test_a_raid_closes_in_retreats_and_gives_up():
    stage = Stage("breaking_bad", "raid")
    far = [(3000, 0), (3000, 3000), (0, 0), (0, 0), (700, -2000)]

    assert stage.ask(far).points == [[-300, -300], [-300, -300], SECOND]
    assert stage.ask(step=1).points[0] == [-400, -400]
    assert stage.ask([(900, 0)]).points[0] == [-500, 0]  # exp(-900 / 750) is just over 0.3
    assert stage.ask([(910, 0)]).points[0] == [-300, -300]
    assert stage.ask([*far[:3], (-3000, 0)]).points[2] == FIRST
    assert stage.ask(dead=[4]).verbs == [Verb.KEEP] * 3


def test_repel_chases_guards_and_falls_back():
    stage = Stage("breaking_bad", "repel", 1)

    assert stage.ask([(900, 0), (9000, 0), (-2000, 0), (0, 0), (0, 2000)]).points == [[900, 0], SECOND]
    stage.world.hp[0, 3] = 10
    assert stage.ask().points[0] == [3000, 2000]


def test_red_hunts_in_pairs_only_while_it_has_time():
    stage = Stage("breaking_bad", "red_strategy", 1)

    assert stage.ask([(0, 900), (0, 100), (9000, 9000), (0, 0), (0, 300)]).points == [[0, 100], [0, 900]]
    assert stage.ask(dead=[1]).points == [[0, 900]] * 2
    assert stage.ask([(0, 900), (0, 100), (-3000, 1000)]).points == [[-3000, 1000]] * 2


def test_blue_draws_the_defenders_away():
    stage = Stage("breaking_bad", "blue_strategy")
    cars = [(4000, 0), (4000, 200)]

    assert stage.ask([*cars, (5000, 5000), FIRST, (3000, 0)]).points == [[3000, 0], [3000, 0], SECOND]
    assert stage.ask([*cars, (-3000, 1000), FIRST, SECOND]).points == [[-1000, -2000]] * 2 + [[-1150, -1300]]
    assert stage.ask(dead=[3, 4]).points[0] == FIRST


def test_the_landmark_scripts():
    guard, stand = Stage("breaking_bad", "guard_landmark", 1), Stage("breaking_bad", "stand_guard")

    assert Stage("breaking_bad", "seek_landmark").ask().points == [FIRST] * 3
    assert guard.ask([(0, 0), (0, 0), (-3000, 2000)]).points == [[-3000, 1100]] * 2
    assert guard.ask(dead=[2]).verbs == [Verb.KEEP] * 2
    assert (stand.ask().verbs[0], stand.ask(step=1).verbs[0]) == (Verb.KEEP, Verb.IDLE)


def test_balls_are_painted_by_their_bin():
    assert Stage("reproduce", "paint").ask([(34, 0), (36, 0), (-36, 0)]).arguments[:3] == [0, 1, 2]


def test_the_air_show_flies_its_figures():
    env = make_env("uhmap_just_an_island", num_envs=1, step_seconds=2, teams=[["lead"]])
    heights = []
    for _ in range(250):
        env.step(scripted(env, "air_show"))
        heights.append(env.engine.state.position[0, 0, 2])

    top = int(np.argmax(heights))
    assert (heights[top], min(heights[top:])) == pytest.approx((10_000, 5000), abs=200)


def test_the_air_attack_climbs_and_comes_down_on_its_target():
    env = make_env("uhmap_just_an_island_attack", num_envs=1, step_seconds=5, teams=[["lead", "post_0"]])
    offsets = []
    for _ in range(150):
        env.step(scripted(env, "air_attack"))
        offsets.append(np.abs(np.subtract(*env.engine.state.position[0])))
    ground, height = np.linalg.norm(np.array(offsets)[:, :2], axis=1), np.array(offsets)[:, 2]

    assert (height.max(), height[-1]) == pytest.approx((15_000 - 2550, 5000 - 2550), abs=200)
    assert ground.min() < 10_000
