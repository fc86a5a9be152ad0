import numpy as np
import pytest
import torch

from hmp_pl import streams
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, ScriptPlayer
from hmp_pl.envs import scripted
from hmp_pl.errors import UserError
from hmp_pl.evaluation.episodes import play_episodes
from hmp_pl.league.lineups import Casting
from hmp_pl.tensors.records import Resonance
from tests.datamodules.test_acting import prefers
from tests.envs.uhmap.tasks import make_env
from tests.playing import episodes_of, segments_of


def decide(env, player):
    plan = Plan.of([ScriptPlayer("idle"), player])
    return Match.on(env).start(0, plan).decide()[1]


def test_each_opponent_is_called_once_a_step_for_all_its_worlds():
    env, calls = make_env(num_envs=12), []

    def counted(action):
        def actor(observation, context, acting):
            calls.append((action, int(acting.sum())))
            return prefers(action)(observation, context, acting)

        return NetworkPlayer(actor, greedy=True)

    players = {1: counted(5), 2: counted(6), 3: ScriptPlayer("march")}
    plan = Plan.of([ScriptPlayer("idle")] * 2).with_team(1, players=players, casting=Casting.spread([1, 2, 1, 3]))

    actions = Match.on(env).start(0, plan).decide()[1].moves

    assert calls == [(5, 60), (6, 30)]
    assert actions.actions[:, 0, 0].tolist() == [5, 6, 5, 0] * 3
    assert actions.scripted["march"].tolist() == [False, False, False, True] * 3


def test_epsilon_gives_uniformly_random_legal_actions():
    decision = decide(make_env(num_envs=2000), NetworkPlayer(prefers(5), greedy=True, epsilon=0.3))
    actions, legal = decision.moves.actions.numpy(), decision.observation.legal.numpy()

    assert np.take_along_axis(legal, actions, axis=-1).all()
    expected = 0.3 / 19 + 0.7 * (np.arange(19) == 5)
    assert np.bincount(actions[:, 1:9].flat) / actions[:, 1:9].size == pytest.approx(expected, abs=0.006)


def test_an_opponent_is_greedy_for_whole_episodes_and_they_are_marked():
    env = make_env(num_envs=1000, max_steps=3)
    flat = NetworkPlayer(lambda seen, context, acting: torch.zeros(int(acting.sum()), 19), greedy=False)
    plan = Plan.of([flat, flat]).with_team(1, players={1: flat}, casting=Casting.spread([1]), greedy_prob=0.3)

    segments = segments_of(env, plan, [0, 1], 3)

    own, theirs = ((segments[team].actions.numpy() == 0).all(axis=(0, 2, 3)) for team in (0, 1))
    assert episodes_of(segments[0]).opponent_was_greedy.tolist() == theirs.tolist()
    assert theirs.mean() == pytest.approx(0.3, abs=0.04)
    assert not own.any()
    assert (segments[1].actions.numpy()[:, ~theirs, 1] == 0).mean() == pytest.approx(1 / 19, abs=0.015), (
        "the rest sample"
    )


def test_a_script_with_epsilon_lapses_into_random_play():
    worlds = decide(make_env(num_envs=2000), ScriptPlayer("lined_attack", epsilon=0.3)).moves.scripted
    assert (worlds["random"] ^ worlds["lined_attack"]).all()
    assert worlds["random"].numpy().mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda seen, spec, draws: draws, "should return integers of shape"),
        (lambda seen, spec, draws: np.full(draws.shape, 9), "gave agent 0 the action 9"),
        (lambda seen, spec, draws: np.full(draws.shape, -1), "gave agent 0 the action -1"),
    ],
)
def test_a_users_script_is_checked(monkeypatch, script, message):
    monkeypatch.setitem(scripted._FUNCTIONS, "mine", script)
    with pytest.raises(UserError, match=message):
        decide(make_env(), ScriptPlayer("mine"))


def test_both_teams_see_themselves_as_team_0():
    env, identity = make_env(), slice(14)
    assert (env.observe(0).entities[..., identity] == env.observe(1).entities[..., identity]).all()


def test_drawn_sides_play_each_episode_as_it_would_be_played_from_that_side():
    players = [NetworkPlayer(prefers(9), greedy=True), ScriptPlayer("lined_attack")]
    swapped = streams.uniform(streams.fold(streams.fold(streams.derive_seed(4, "sides"), range(24)), 0), 1)[:, 0] < 0.5

    drawn = play_episodes(Match.on(make_env(num_envs=24), draws_sides=True), Plan.of(players), seed=4, episodes=24)
    first, second = (
        play_episodes(Match.on(make_env(num_envs=24)), Plan.of(order), seed=4, episodes=24)
        for order in (players, players[::-1])
    )

    assert 6 < swapped.sum() < 18
    assert (drawn.length == np.where(swapped, second.length, first.length)).all()
    for name in ("returns", "ranking", "score"):
        assert (
            getattr(drawn, name) == np.where(swapped[:, None], getattr(second, name)[:, ::-1], getattr(first, name))
        ).all()


def test_a_seat_gets_the_observations_and_rewards_of_its_side_which_changes_between_episodes():
    env = make_env(num_envs=16, max_steps=20, observation={"absolute_ids": True})
    plan = Plan.of([NetworkPlayer(prefers(9), greedy=True), ScriptPlayer("lined_attack")])

    segment = segments_of(env, plan, [0], 40, draws_sides=True)[0]

    team = segment.observation.entities[:40, :, 0, 11]
    assert (team[:20] == team[0]).all()
    assert 3 < (team[0] != team[20]).sum() < 13
    assert segment.reward[:20, :, 0].sum(0).numpy() == pytest.approx(episodes_of(segment).total_reward[:16])


def test_each_team_resonates_by_its_own_settings():
    env = make_env(num_envs=400)
    plan = Plan.of([NetworkPlayer(prefers(5), greedy=False)] * 2)
    plan = plan.with_team(1, resonance=Resonance(0.5, 0.05))

    assert [seat.lineup.resonant.numpy().mean() for seat in Match.on(env).start(0, plan).seats] == pytest.approx(
        [0, 0.5], abs=0.06
    )
