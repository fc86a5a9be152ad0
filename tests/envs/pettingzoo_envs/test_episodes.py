import numpy as np
import pytest

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan, ScriptPlayer
from hmp_pl.envs.outside import games
from hmp_pl.errors import EnvFailure
from hmp_pl.evaluation.episodes import play_episodes
from tests.envs.pettingzoo_envs import sums
from tests.envs.pettingzoo_envs.opening import open_game, open_sums, play


def flags(result, team):
    return result.teams[team].terminated[0].tolist(), result.teams[team].truncated[0].tolist()


def test_a_death_ends_a_return_and_a_truncation_keeps_its_last_observation():
    env = open_game()
    steps = [play(env, 2, 1), play(env, 2, 1)]
    assert env.observe(0).alive.tolist() == [[True, False]]
    steps += [play(env, 2, 1), play(env, 2, 1)]
    last = steps[-1]

    assert [step.teams[0].reward[0].tolist() for step in steps] == [[2, 2], [2, 2], [2, 0], [2, 0]]
    assert flags(steps[0], 0) == ([False, False], [False, False])
    assert flags(steps[1], 0) == ([False, True], [False, False])
    assert flags(last, 0) == ([False, True], [True, False])
    assert flags(last, 1) == ([True], [False])
    final = last.teams[0].final_observation
    assert (final.own[0, 0, 0], final.state.item(), final.alive.tolist()) == (4, 40, [[True, False]])
    assert (env.observe(0).own[0, 0, 0], env.observe(0).state.item()) == (0, 0)
    assert env.spec.headline == "return"
    assert last.ended.score.tolist() == last.ended.returns.tolist() == [[6, 4]]
    assert (last.ended.ranking.tolist(), last.ended.length.tolist()) == ([[0, 1]], [4])


def test_agents_join_late_and_are_cut_short_one_by_one():
    env = open_game(kwargs={"lives": {"a_0": [0, 2, "cut"], "a_1": [1, 3, "dies"]}}, use_state=False)
    assert (env.observe(0).alive.tolist(), env.observe(0).state.size) == ([[True, False]], 0)
    play(env, 0)
    assert env.observe(0).alive.all()
    second = play(env, 0)
    assert (flags(second, 0), len(second.ended.worlds)) == (([False, False], [True, False]), 0)
    assert second.teams[0].final_observation.own[0, :, 0].tolist() == [2, 2]
    assert play(env, 0).ended.end_reasons == ("terminated",)


def test_an_aec_game_moves_on_past_its_dead():
    lives = {"a_0": [0, 1, "dies"], "a_1": [0, 2, "cut"]}
    env = open_game(api="aec", kwargs={"lives": lives}, teams="together")
    movers = []
    for _ in range(3):
        movers += env.observe(0).to_act[0].nonzero()[0].tolist()
        last = play(env, 2)
    assert movers == [0, 1, 1]
    assert (last.ended.returns.tolist(), flags(last, 0)) == ([[3]], ([True, False], [False, True]))


def test_turns_alternate_and_the_loser_is_paid_while_it_waits():
    env = open_game(api="aec")
    assert [env.observe(team).to_act.item() for team in (0, 1)] == [True, False]
    play(env, 1, 0)
    assert [env.observe(team).own[0, 0].tolist() for team in (0, 1)] == [[3, 0], [3, 1]]
    play(env, 0, 1)
    assert env.observe(0).legal[0, 0].tolist() == [True, False]
    last = play(env, 0, 0)
    assert [team.reward.item() for team in last.teams] == [1, -1]
    assert flags(last, 0) == flags(last, 1) == ([True], [False])
    assert (env.spec.headline, last.ended.score.tolist()) == ("win_rate", [[1, 0]])


def test_a_truncated_aec_game_is_a_draw_and_bootstraps_both_players():
    last = play(open_game(api="aec", kwargs={"cut_at": 3}), 1, 0)
    assert last.ended.ranking.tolist() == [[-1, -1]]
    assert [team.final_observation.own[0, 0, 0] for team in last.teams] == [3, 3]


@pytest.mark.parametrize("limit", [{"kwargs": {"cut_at": 1}}, {"max_steps": 2}])
def test_the_player_who_would_have_moved_next_bootstraps_from_its_own_turn_and_mask(limit):
    env = open_game(api="aec", teams="apart", **limit)
    play(env, 1, 1)
    mover, other = (team.final_observation for team in play(env, 1, 1).teams)

    assert (mover.to_act.item(), other.to_act.item()) == (True, False)
    assert (mover.own[0, 0].tolist(), mover.legal[0, 0].tolist()) == ([1, 1], [True, False])


@pytest.mark.parametrize(
    ("info", "changes", "expected"),
    [
        pytest.param({"action_mask": [1, 1]}, {}, [1, 1], id="its own"),
        pytest.param({"action_mask": [0, 0]}, {}, [0, 1], id="the last turn's for an empty one"),
        pytest.param({}, {}, [0, 1], id="the last turn's for a missing one"),
        pytest.param({"action_mask": [1, 0]}, {"illegal": "penalise"}, [1, 1], id="hidden from the policy"),
    ],
)
def test_a_truncated_agent_has_a_mask_to_bootstrap_from(info, changes, expected):
    def reset(self, seed=None, options=None):
        return sums.Joint.reset(self)[0], {agent: {"action_mask": [0, 1]} for agent in self.agents}

    def step(self, actions):
        self.agents = []
        return (*(dict.fromkeys(actions, value) for value in ([1], 0, False, True, info)),)

    last = play(open_sums(methods={"reset": reset, "step": step}, teams="together", **changes), 1)

    assert last.teams[0].final_observation.legal[0].tolist() == [expected] * 2


@pytest.mark.parametrize(("base", "rounds"), [(sums.Joint, 4), (sums.Turns, 2)])
def test_only_an_episode_without_a_stated_limit_is_cut_unasked_and_that_is_said(monkeypatch, capsys, base, rounds):
    def first_episode(**methods):
        env = open_sums(base, methods=methods, teams="together")
        return play_episodes(Match.on(env), Plan.of([ScriptPlayer("random")]), seed=0, episodes=2).length.tolist()

    monkeypatch.setattr(games, "_ENDLESS_STEPS", 3)

    assert (first_episode(max_cycles=rounds), capsys.readouterr().err) == ([4, 4], "")
    assert first_episode() == [3, 3]
    assert capsys.readouterr().err.count("after 3 steps, so it was truncated; set env.max_steps") == 1


def test_an_illegal_turn_costs_changes_nothing_and_does_not_decide_the_winner():
    env = open_game(api="aec", illegal="penalise", illegal_reward=-5)
    play(env, 1, 1), play(env, 1, 1)
    assert [team.reward.item() for team in play(env, 1, 1).teams] == [-5, 0]
    assert env.observe(0).own[0, 0].tolist() == [1, 1]
    ended = play(env, 0, 0).ended
    assert (ended.returns.tolist(), ended.ranking.tolist()) == ([[-4, -1]], [[0, 1]])


def test_an_endless_episode_is_truncated_so_evaluation_ends():
    env = open_game(kwargs={"lives": {"a_0": [0, 10**9, "dies"]}}, max_steps=5, num_envs=2)
    outcomes = play_episodes(Match.on(env), Plan.of([ScriptPlayer("random")]), seed=0, episodes=3)
    assert (outcomes.length.tolist(), set(outcomes.end_reasons)) == ([5] * 3, {"max_steps"})
    last = [play(env, 0) for _ in range(5)][-1].teams[0]
    assert last.truncated.all()
    assert (last.final_observation.own[..., 0] == 5).all()


def test_episodes_depend_on_the_seed_and_the_number_of_the_world():
    def draws(env):
        first = env.observe(1).own[:, 0, 1]
        for _ in range(4):
            play(env, 0, 0)
        return np.stack([first, env.observe(1).own[:, 0, 1]], axis=1)

    three, alone = draws(open_game(num_envs=3)), open_game()
    alone.reset(0, first_world=2)
    assert (draws(alone) == three[2]).all()
    assert len({*three.flat, *draws(open_game(seed=1)).flat}) == 8


@pytest.mark.parametrize(
    ("module", "headline", "num_teams"),
    [
        ("pettingzoo.classic.rps_v2", "win_rate", 2),  # its `state` is a dict
        ("pettingzoo.classic.tictactoe_v3", "win_rate", 2),
        ("pettingzoo.sisl.pursuit_v6", "return", 1),
        ("mpe2.simple_speaker_listener_v4", "return", 1),
    ],
)
def test_faramas_games_play_with_the_defaults(module, headline, num_teams):
    env = open_game(id=module, max_steps=3)
    outcomes = play_episodes(Match.on(env), Plan.of([ScriptPlayer("random")] * num_teams), seed=0, episodes=1)
    assert (env.spec.headline, outcomes.length.tolist()) == (headline, [3])


@pytest.mark.parametrize(
    ("fault", "message"), [("raise", "(?s)board is on fire.*games.py"), ("nan", "reward of .red_0.*nan")]
)
def test_a_fault_names_its_cause(fault, message):
    env = open_game(kwargs={"fault": fault}, group_by="names")
    with pytest.raises(EnvFailure, match=message):
        [play(env, 0, 0) for _ in range(3)]
