from contextlib import closing

import numpy as np
import pytest
import torch

from hmp_pl.commands.arguments import make_contest
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.envs.uhmap.timing import TICK_SECONDS
from hmp_pl.evaluation.contest import held_out_seed, open_for_episodes
from hmp_pl.replay.battle import recording
from hmp_pl.replay.battle.framing import follow_action
from hmp_pl.replay.common.viewer import Take
from hmp_pl.replay.contests import record_contest
from hmp_pl.replay.page import replay_page
from hmp_pl.runs.players import find_contestant, load_learner
from tests.envs.uhmap.tasks import task_settings
from tests.helpers import build_policy, tiny_config, train
from tests.playing import make_context
from tests.replay.samples import scripts_play


def effects_of(replay, kind):
    return [effect for effect in replay.effects if effect.kind == kind]


@pytest.mark.parametrize("side", [0, 1])
def test_every_frame_is_that_of_the_unrecorded_episode(league_run, side):
    player = find_contestant(str(league_run))
    contest = make_contest(player, side=side, sample=True)
    replay = record_contest(contest, seed=5, episode=2)
    policy = load_learner(player.saved.checkpoint, player.saved.spec).policy

    with closing(open_for_episodes(contest.task, 3)) as env:
        plan, world = contest.plan(env.spec), env.engine.state
        match = Match.on(env).start(held_out_seed(5), plan)
        for frame in range(replay.num_steps):
            assert [unit.is_alive(frame) for unit in replay.units] == world.alive[2].tolist()
            decisions = match.decide()
            decision = decisions[side]
            context = make_context(match.seats[side].lineup.skill, player.saved.spec.agent_types)
            values = policy.value(decision.observation, context).detach()
            for uid in np.flatnonzero(world.alive[2]):
                unit, agent = replay.units[uid], uid % 10
                assert [unit.x[frame], unit.y[frame], unit.z[frame]] == np.rint(world.position[2, uid]).tolist()
                assert unit.hp[frame] == pytest.approx(world.hp[2, uid], abs=0.051)
                if unit.team == side:
                    action = decision.moves.actions[2, agent, 0]
                    assert unit.choices[0].chosen[frame] == action
                    chance = unit.choices[0].probabilities[frame][action] / 1000
                    assert chance == pytest.approx(decision.log_prob[2, agent].exp().item(), abs=1e-3)
                    assert unit.value[frame] == pytest.approx(values[2, agent].item(), abs=1e-3)
                    rows = [row for row in decision.observation.views[2, agent, 1:10].tolist() if row >= 0]
                    assert unit.sees[frame] == sorted((row + 10 * side) % 20 for row in rows)
            ended = match.step(decisions).ended
    assert ended[2]


def test_the_last_order_is_the_last_action_that_was_not_keep(battle):
    attacks = 0
    for unit in battle.units[:10]:
        names, expected = battle.teams[0].heads[0], battle.orders[unit.order[0]]
        for action, order, target in zip(unit.choices[0].chosen, unit.order[1:], unit.target[1:], strict=False):
            expected = names[action] if action else expected
            assert battle.orders[order] == expected
            assert (target >= 0) == (expected == f"Attack {battle.units[target].name}")
            attacks += target >= 0
    assert attacks > 0


def test_a_teammate_plays_with_its_own_weights_and_is_named(league_run, battle):
    def first_choice(player):
        replay = record_contest(make_contest(find_contestant(player)), seed=0, episode=0)
        return replay.units[0], replay.units[0].choices[0].probabilities[0]

    member, _ = first_choice(f"{league_run}/checkpoints/last.ckpt@1")
    _, frontier_choice = first_choice(f"{league_run}/checkpoints/last.ckpt")

    assert battle.units[0].choices[0].probabilities[0] == member.choices[0].probabilities[0] != frontier_choice
    assert battle.units[0].controller.startswith("league member 1, score")
    assert [battle.units[uid].controller for uid in (1, 10)] == ["frontier, update 2", "script lined_attack"]
    assert (member.controller, member.value) == ("league member 1", [])


def duel(kind, step_seconds=0.5, **attacker):
    """One unit shoots at a harmless one."""
    victim = task_settings().units["laser"].model_dump() | {"damage": 0, "cooldown": 1e6, "hp": 500, "speed": 0}
    units = {"victim": victim | {"fire_range": 1}, kind: attacker}
    task = task_settings(teams=[[kind], ["victim"]], units=units, step_seconds=step_seconds, max_steps=100)
    return scripts_play(task, "lined_attack", "idle")


@pytest.mark.parametrize("step_seconds", [0.5, 2.0])
def test_the_missiles_account_for_all_damage_even_if_they_end_within_a_step(step_seconds):
    replay = duel("missile", step_seconds, damage=20, cooldown=0.2, fire_range=400)
    missiles, victim = effects_of(replay, "missile"), replay.units[1]

    assert any(int(shot.start) == int(shot.end) for shot in missiles)
    assert {(shot.source, shot.target) for shot in missiles} == {(0, 1)}
    for frame, hp in enumerate(victim.hp):
        assert hp == max(0, 500 - 20 * sum(shot.end <= frame for shot in missiles))
    assert victim.death == missiles[24].end
    assert np.hypot(missiles[0].path[-1][1] - victim.x[0], missiles[0].path[-1][2] - victim.y[0]) < 200


def test_the_beams_account_for_all_damage():
    replay = duel("laser", damage=64)
    ticks = sum(round(12 * (beam.end - beam.start)) for beam in effects_of(replay, "beam"))

    assert ticks == 500 / (64 * TICK_SECONDS) == 200
    assert (replay.result.winners, replay.result.reason, replay.units[1].hp[-1]) == ([0], "wipe-out", 0)


def test_healing_is_shown_where_hit_points_rise():
    replay = scripts_play(task_settings("uhmap_large_scale"))
    heals = effects_of(replay, "heal")
    rises = [
        (uid, frame)
        for uid, unit in enumerate(replay.units)
        for frame in range(len(unit.hp) - 1)
        if unit.hp[frame + 1] - unit.hp[frame] >= 6  # a whole step's worth
    ]
    shown = [any(heal.target == uid and heal.start <= frame < heal.end for heal in heals) for uid, frame in rises]

    assert len(rises) > 10
    assert all(shown)
    for heal in heals:
        drone, ally = replay.units[heal.source], replay.units[heal.target]
        assert (replay.kinds[drone.kind].name, drone.team) == ("drone", ally.team)
        assert ally.hp[heal.start] < ally.max_hp


def test_a_recording_stops_at_the_limit_with_no_result(monkeypatch):
    monkeypatch.setattr(recording, "MAX_STEPS", 5)
    replay = scripts_play(task_settings())
    assert (replay.num_steps, replay.result) == (5, None)


def test_the_camera_keeps_every_living_unit_in_view(battle):
    boxes = follow_action(battle)
    for unit in battle.units:
        box = boxes[: len(unit.x)]
        assert (np.abs(np.c_[unit.x, unit.y] - box[:, :2]) < box[:, 2:4]).all()


@pytest.mark.parametrize(("task", "limit"), [("uhmap_adversial", 500_000), ("uhmap_huge", 3_000_000)])
def test_a_page_stays_small_with_networks_on_both_sides(task, limit):
    settings = task_settings(task)
    with closing(open_for_episodes(settings, 1)) as env:
        policy = build_policy(tiny_config(), env.spec.teams[0])
    # A new policy's probabilities are nearly uniform, and would compress far better than a trained one's.
    with torch.no_grad():
        policy.actor.choose.weight *= 100
    plan = Plan.of([NetworkPlayer(policy.actor, greedy=False)] * 2)
    values = {0: policy.value, 1: policy.value}
    replay = recording.record(settings, Take(plan, seed=0, labels=[{0: "frontier"}] * 2, title="", values=values))

    assert replay.num_steps == settings.max_steps
    assert len(replay_page(replay).encode()) < limit


def test_an_actor_with_its_own_distribution_is_replayed_without_probabilities(tmp_path):
    train(tmp_path, "algo=mat", "model.width=16", "max_updates=2", "logger.mode=offline", "logger.matrix_episodes=0")

    replay = record_contest(make_contest(find_contestant(str(tmp_path))), seed=0, episode=0)

    assert list(tmp_path.glob("wandb/offline-*/files/media/html/replay/*.html"))
    assert all(unit.value and unit.sees and not unit.choices for unit in replay.units if unit.team == 0)
