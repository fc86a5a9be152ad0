import functools
from contextlib import nullcontext

import numpy as np
import pytest
import torch

from hmp_pl.datamodules.rollout.collector import collect as play_on
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, ScriptPlayer, TeamPlan
from hmp_pl.datamodules.rollout.worlds import HostWorlds
from hmp_pl.errors import RunFailure
from hmp_pl.evaluation.episodes import play_episodes
from hmp_pl.league.lineups import FRONTIER, Casting
from hmp_pl.league.members import Member
from hmp_pl.modules.networks.relative import kernels
from hmp_pl.tensors.records import Resonance, log_probs_by_head
from tests.envs.uhmap.tasks import make_env
from tests.graphs import fixed_shapes
from tests.helpers import build_policy, team_spec, tiny_config
from tests.playing import choose, episodes_of, segments_of


def prefers(action, by=2.0):
    def actor(observation, context, acting):
        logits = torch.zeros(int(acting.sum()), 19)
        logits[:, action] = by
        return logits

    return actor


def plan(policy_of_type=(FRONTIER,) * 3, resonance=None):
    players = {FRONTIER: NetworkPlayer(prefers(5), greedy=False), 3: NetworkPlayer(prefers(7), greedy=True)}
    ours = TeamPlan(players, Casting.by_type(policy_of_type, [1.0] * 3), resonance)
    return Plan((ours, TeamPlan.of(ScriptPlayer("lined_attack"))))


def collect(plan, num_envs=64, steps=8):
    env = make_env(num_envs=num_envs)
    return segments_of(env, plan, [0], steps)[0].map(torch.Tensor.numpy)


def test_a_frozen_member_plays_its_type_greedily():
    segment = collect(plan([FRONTIER, 3, FRONTIER]))
    actions, alive = segment.actions[..., 0], segment.observation.alive[:-1]

    assert set(actions[alive & np.equal(team_spec().agent_types, 1)]) == {7}
    assert set(actions[..., 2].flat) == set(range(19))
    assert np.take_along_axis(segment.observation.legal[:-1], segment.actions, axis=-1).all()


def test_resonance_keeps_the_marginal_and_the_unmodified_log_prob():
    likeliest = np.e**2 / (np.e**2 + 18)  # 0.29
    segment = collect(plan(resonance=Resonance(eta=0.2, min_prob=0.01)), num_envs=1000, steps=3)
    actions, log_prob = segment.actions[:, :, 1:9, 0], segment.log_prob[:, :, 1:9]

    assert segment.resonant.mean() == pytest.approx(0.2, abs=0.04)
    assert (actions[segment.resonant] == 5).all()
    assert (actions[~segment.resonant] == 5).mean() == pytest.approx((likeliest - 0.2) / 0.8, abs=0.01)
    assert log_prob[actions == 5] == pytest.approx(np.log(likeliest), abs=1e-5)


@pytest.mark.parametrize("resonance", [None, Resonance(0.5, 0.05)])
@pytest.mark.parametrize("draw", [0.0, 0.5, 1 - 2**-53])
def test_an_impossible_action_is_never_chosen(resonance, draw):
    probs = np.float32([[0, 1, 0, 0], [0, 0.3, 0.7, 0], [0, 1, 1e-30, 0]])
    draws, greedy = np.full((3, 1), draw), np.zeros(3, bool)
    choice = choose(np.log(probs + (probs == 0)), probs > 0, (4,), greedy=greedy, draws=draws, resonance=resonance)
    assert (probs[range(3), choice.actions[:, 0]] > 0).all()


def test_choices_follow_the_policy_that_the_loss_sees():
    rng, sizes = np.random.default_rng(0), (3, 6)
    logits, legal = 3 * rng.standard_normal((500, 9), np.float32), rng.random((500, 9)) < 0.6
    legal[:, [1, 5]] = True
    draws, greedy, lapses = rng.random((500, 2)), rng.random(500) < 0.3, np.full((500, 2), -1.0)
    lapses[:50] = 0

    choice = choose(logits, legal, sizes, greedy=greedy, draws=draws, lapses=lapses)

    for head, log_probs in enumerate(log_probs_by_head(torch.tensor(logits), torch.tensor(legal), sizes)):
        sampled = (log_probs.exp().cumsum(1).numpy() > draws[:, head, None]).argmax(axis=1)
        first_legal = np.split(legal, [3], axis=1)[head].argmax(axis=1)
        expected = np.where(lapses[:, head] < 0, np.where(greedy, log_probs.argmax(1), sampled), first_legal)
        assert choice.actions[:, head].tolist() == expected.tolist()
        assert choice.log_probs[:, head] == pytest.approx(log_probs[range(500), expected].numpy(), abs=1e-5)


@pytest.mark.parametrize("shapes", [nullcontext, fixed_shapes])
@pytest.mark.parametrize(("action", "by"), [(0, np.nan), (5, np.inf), (slice(None), -np.inf)])
def test_a_policy_that_is_not_finite_is_refused(action, by, shapes):
    broken = plan().with_team(0, players={FRONTIER: NetworkPlayer(prefers(action, by), greedy=False)})
    with shapes(), pytest.raises(RunFailure, match="not finite"):
        play_episodes(Match.on(make_env()), broken, seed=0, episodes=2)


def test_logits_of_another_shape_are_refused():
    narrow = NetworkPlayer(lambda seen, context, acting: torch.zeros(int(acting.sum()), 3), greedy=False)
    with pytest.raises(RunFailure, match=r"logits of shape \(640, 3\)"):
        collect(plan().with_team(0, players={FRONTIER: narrow}))


def test_evaluation_does_not_depend_on_the_number_of_worlds():
    few, many = (play_episodes(Match.on(make_env(num_envs=count)), plan(), seed=3, episodes=7) for count in (3, 16))

    assert len(set(few.length)) > 3
    for name, column in vars(few).items():
        assert column.tolist() == getattr(many, name).tolist()


def test_an_episode_keeps_its_lineup_when_the_plan_changes():
    env, first = make_env(max_steps=6), plan([FRONTIER, 3, FRONTIER])
    match = Match.on(env).start(0, first)
    match.follow(plan())
    segment = play_on(match, [0], 8)[0]

    assert segment.policy_of_type[:8, 0, 1].tolist() == [3] * 6 + [FRONTIER] * 2
    assert set(map(tuple, episodes_of(segment).policy_of_type)) == {(FRONTIER, 3, FRONTIER)}


def league_segment(actors, *, threads=1, steps=8):
    players = {policy: NetworkPlayer(actor, greedy=bool(policy)) for policy, actor in enumerate(actors)}
    members = [Member(1, 0.25, 0), Member(2, 0.5, 0)]
    casting = Casting.spread().beside(members, tiny_config().league, 3)
    plan = Plan((TeamPlan(players, casting, Resonance(0.3, 0.05)), TeamPlan(players, Casting.spread([1, 2]))))
    torch.set_num_threads(threads)
    try:
        segment = segments_of(make_env(num_envs=64, max_steps=5), plan, [0], steps)[0]
    finally:
        torch.set_num_threads(1)
    return [one.numpy().tobytes() for one in (segment.actions, segment.log_prob, *segment.observation.blocks.values())]


def three_actors():
    return [build_policy(tiny_config().model_copy(update={"seed": seed}), team_spec()).actor for seed in range(3)]


def test_packed_actors_and_threads_change_no_bit(monkeypatch):
    actors, calls, run = three_actors(), [], kernels.Kernels.run
    monkeypatch.setattr(kernels.Kernels, "run", lambda *given: calls.append(1) or run(*given))

    packed = league_segment(actors)

    assert len(calls) == len(actors), "only the first call of each, which compares it with PyTorch"
    assert league_segment(actors, threads=3) == packed
    assert league_segment([functools.partial(actor) for actor in actors]) == packed


def test_a_change_between_segments_takes_effect():
    actors, seen = three_actors(), []
    before = league_segment(actors, steps=2)

    actors[0].choose.bias.data[0] += 1
    assert league_segment(actors, steps=2) != before
    actors[1].mix.register_forward_hook(lambda *_: seen.append(1))
    league_segment(actors, steps=2)
    assert len(seen) == 4


def test_evaluation_stops_stepping_finished_worlds_and_scores_the_same(monkeypatch):
    env = make_env(num_envs=16)
    outcomes = play_episodes(Match.on(env), plan(), seed=3, episodes=12)
    assert not env.engine.state.steps.any(), "each stands where its next episode began"

    monkeypatch.delattr(type(env), "pause")
    for name, column in vars(play_episodes(Match(HostWorlds(env)), plan(), seed=3, episodes=12)).items():
        assert column.tolist() == getattr(outcomes, name).tolist()
    assert env.engine.state.steps.any()
