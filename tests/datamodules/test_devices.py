"""A match gives the same segments with compact rows, with fixed shapes, and as a replayed graph."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from hmp_pl.cpu import fast_paths
from hmp_pl.datamodules.rollout import slots
from hmp_pl.datamodules.rollout.collector import collect, join_segments
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, ScriptPlayer, TeamPlan
from hmp_pl.datamodules.rollout.worlds import REASON, HostWorlds
from hmp_pl.envs import scripted
from hmp_pl.evaluation.episodes import play_episodes
from hmp_pl.league.lineups import Casting
from hmp_pl.league.members import Member
from hmp_pl.modules.learner import learner_for
from hmp_pl.tensors.records import Resonance
from tests.envs.uhmap.tasks import make_env
from tests.graphs import as_on_a_gpu, fixed_shapes
from tests.helpers import differences, team_spec, tiny_config


def learner(seed, model="relative"):
    made = learner_for(tiny_config(f"model={model}", f"seed={seed}"), team_spec())
    for weights in made.parameters():
        weights.data += 0.1 * torch.randn(weights.shape, generator=torch.Generator().manual_seed(seed))
    return made


def plans():
    """Members join, the pool's draws change, and resonance and a handicap move."""
    live = NetworkPlayer(learner(0).actor, greedy=False)
    frozen = {seed: learner(seed, "recurrent" if seed == 3 else "relative").frozen_actor() for seed in range(1, 6)}
    for update, drawn in enumerate(
        [[1, 2, 3, 9], [1, 2, 3, 9], [4, 2, 3, 9], [4, 5, 5, 9], [1, 1, 3, 3], [2, 9, 9, 9]]
    ):
        members = [Member(number, number / 10, 0) for number in (1, 2, 4)[: update // 2]]
        teammates = {0: live} | {number: NetworkPlayer(frozen[number], greedy=True) for number in (1, 2, 4)}
        casting = Casting.spread().beside(members, tiny_config().league, 3)
        pool = {number: NetworkPlayer(actor, False, 0.05 * (1 + update)) for number, actor in frozen.items()}
        opponents = TeamPlan(pool | {9: ScriptPlayer("lined_attack", 0.1)}, Casting.spread(drawn), greedy_prob=0.5)
        yield Plan((TeamPlan(teammates, casting, Resonance(0.1 * update, 0.05)), opponents))


def segments(monkeypatch):
    monkeypatch.setattr(slots, "_LEAST_WORLDS", 2)  # so that the pool's entries get slots for a part of the worlds
    match, found = Match.on(make_env(num_envs=12, max_steps=6), draws_sides=True), []
    for update, plan in enumerate(plans()):
        match.follow(plan) if update else match.start(0, plan)
        found += [one.columns | one.observation.blocks for _ in range(3) for one in collect(match, [0, 1], 2).values()]
    return found


def test_fixed_shapes_play_the_games_that_compact_rows_do(monkeypatch):
    compact = segments(monkeypatch)
    with fixed_shapes():
        fixed = segments(monkeypatch)

    assert {policy for one in compact[::2] for policy in one["policy_of_type"].unique().tolist()} == {0, 1, 2}
    torch.testing.assert_close(fixed, compact, atol=1e-4, rtol=1e-4)


def test_a_graph_plays_the_games_that_its_python_does(monkeypatch):
    with fixed_shapes():
        eager = segments(monkeypatch)
    fast_paths.forget()
    with as_on_a_gpu() as traces:
        replayed = segments(monkeypatch)

    assert fast_paths.in_use()["collect"].detail == "graph"
    assert traces.replays >= 12
    assert differences(replayed, eager) == []


def test_the_simulator_pays_and_ends_alike_in_tensors_and_in_arrays():
    plan = Plan.of([NetworkPlayer(learner(0).actor, greedy=False), ScriptPlayer("lined_attack")])
    matches = Match.on(make_env(max_steps=50)), Match(HostWorlds(make_env(max_steps=50)))

    ours, theirs = (collect(match.start(0, plan), [0], 60)[0] for match in matches)

    results = [one.results[one.ended] for one in (ours, theirs)]
    words = [list(map(m.worlds.end_word, r[:, REASON].int().tolist())) for m, r in zip(matches, results, strict=True)]
    assert words[0] == words[1] != []
    assert results[0][:, :REASON].equal(results[1][:, :REASON])
    assert differences(replace(ours, results=None).columns, replace(theirs, results=None).columns) == []


def test_evaluations_share_one_graph():
    plan = Plan.of([NetworkPlayer(learner(0).actor, greedy=True), ScriptPlayer("lined_attack")])

    def returns():
        match = Match.on(make_env(num_envs=4, max_steps=40))
        return [play_episodes(match, plan, seed=seed, episodes=6).returns for seed in (1, 2)]

    with as_on_a_gpu() as traces:
        replayed = returns()

    assert traces.recordings == 1
    np.testing.assert_array_equal(replayed, returns())


def released_form(observation, context, acting):
    return torch.zeros(19) + observation.own[acting][:, :1]


@pytest.mark.parametrize(
    ("players", "reason"),
    [
        (
            [NetworkPlayer(released_form, False), ScriptPlayer("idle")],
            f"{__file__}:{released_form.__code__.co_firstlineno + 1} ",
        ),
        ([ScriptPlayer("mine"), ScriptPlayer("idle")], "the script 'mine' runs on the host"),
    ],
)
def test_what_cannot_be_captured_plays_eagerly_and_is_named(monkeypatch, players, reason):
    monkeypatch.setitem(scripted._FUNCTIONS, "mine", scripted._FUNCTIONS["random"])

    def actions():
        match = Match.on(make_env()).start(0, Plan.of(players))
        return [collect(match, [0], 2)[0].actions for _ in range(3)]

    fast_paths.forget()
    with as_on_a_gpu():
        found = actions()

    assert reason in fast_paths.in_use()["collect"].detail
    assert differences(found, actions()) == []


def test_actors_that_differ_only_in_a_function_do_not_share_a_slot():
    configs = (tiny_config("model=general", f"model.layer_norm={one}") for one in ("true", "false", "true"))
    first, other, alike = (slots._kind_of(learner_for(one, team_spec()).frozen_actor()) for one in configs)
    assert first == alike != other


def test_a_share_of_the_worlds_in_which_only_scripts_play_a_recorded_team_joins_the_others():
    live = NetworkPlayer(learner(0).actor, greedy=False)
    plan = Plan((TeamPlan.of(live), TeamPlan({0: live, 1: ScriptPlayer("march")}, Casting.spread([1, 1, 1, 0]))))
    first, second = (collect(Match.on(make_env(num_envs=2)).start(0, plan, at), [0, 1], 3)[1] for at in (0, 2))

    assert join_segments([first, second]).log_prob.any(dim=(0, 2)).tolist() == [False, False, False, True]
    assert first.actions.dtype == second.actions.dtype
