import numpy as np
import pytest
import torch

from hmp_pl.commands.composition import load_config
from hmp_pl.envs.catalogue import open_env
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.q_learning.targets import RewardScale, lambda_returns
from hmp_pl.modules.algorithms.replay import ReplayBuffer, as_rows
from hmp_pl.modules.learner import learner_for
from hmp_pl.tensors.records import bytes_per_step, log_probs_by_head
from tests.envs.gymnasium_envs import test_gymnasium
from tests.envs.pettingzoo_envs.opening import GAMES, game_settings, play
from tests.helpers import differences, load, resume, rows, team_spec, tiny_config, train, training_state
from tests.modules.algorithms.test_advantages import rollout_of
from tests.modules.toys import Errand
from tests.scaling.jobs import collect, opened_job


@pytest.mark.parametrize(
    ("case", "td_lambda", "expected"),
    [
        pytest.param({}, 0.0, [11, 17, 24], id="one step"),
        pytest.param({}, 1.0, [8, 14, 24], id="to the end of the rollout"),
        pytest.param({}, 0.5, [9.875, 15.5, 24], id="halfway"),
        pytest.param({"terminated": [1]}, 1.0, [2, 2, 24], id="a true end"),
        pytest.param({"truncated": [1]}, 1.0, [27, 52, 24], id="a cut bootstraps from the final observation"),
    ],
)
def test_returns_from_the_buffers_rows_match_hand_worked_values(case, td_lambda, expected):
    """Rewards 1, 2 and 4, values 10, 20, 30 and 40, a final value of 100 and a discount of a half."""
    stored = as_rows(rollout_of(**case))
    flags = {"terminated": stored["terminated"], "played": stored["played"][:, None]}

    returns = lambda_returns(reward=stored["reward"], value=stored["state"], **flags, gamma=0.5, td_lambda=td_lambda)

    assert returns[stored["played"][:-1]].flatten().tolist() == expected


def team_target(settings, *picks):
    """Returns what VDN's value is trained towards in the last of the steps, if all that follows is worth nothing."""
    env = open_env(settings)
    env.reset(0)
    seen, feedback = [env.observe(0)], []
    for one in picks:
        feedback.append(play(env, one).teams[0])
        seen.append(env.observe(0))
    config = load_config(["env=pettingzoo", f"env.id={GAMES}", "algo=vdn", "algo.scale_rewards=false"])
    learner = learner_for(config, env.spec.teams[0])
    for weights in learner.parameters():
        weights.data.zero_()
    rows = {
        name: torch.from_numpy(np.concatenate([view.blocks[name] for view in seen[-2:]])) for name in seen[0].blocks
    }
    rows |= {name: torch.from_numpy(getattr(feedback[-1], name).repeat(2, 0)) for name in ("reward", "terminated")}
    rows |= {"valued": rows["alive"], "learning": rows["alive"], "steps_to_live": rows["reward"]}
    rows |= {"actions": torch.zeros(2, 2, 1).long(), "skill": torch.ones(2, 1), "played": torch.tensor([True, False])}
    learner.buffer[1] = rows
    minibatch = learner.buffer.sample(16, 1, np.random.default_rng(0), torch.tensor(learner.spec.agent_types))
    return (2 * learner.losses(minibatch)["td"]).sqrt().item()


@pytest.mark.parametrize(("last_step", "expected"), [(9, 1.5), (1, 1.0)])
def test_a_team_gains_nothing_by_losing_its_low_earner(last_step, expected):
    settings = game_settings(kwargs={"lives": {"a_0": [0, 9, "dies"], "a_1": [0, last_step, "dies"]}})

    assert team_target(settings, [[2], [1]], [[2], [1]]) == pytest.approx(expected)


def test_a_reward_that_is_paid_to_all_keeps_its_size_when_a_member_has_gone():
    settings = test_gymnasium.settings(kwargs={"lives": [9, 1], "answers": {"reward": 5.0}})

    assert team_target(settings, 0, 0) == pytest.approx(5)


def test_the_buffer_keeps_the_newest_updates_whole_as_it_wraps():
    buffer = ReplayBuffer(10)
    for update in range(1, 6):
        buffer[update] = {"played": torch.arange(4) + 10 * update}

    assert {update: rows["played"].tolist() for update, rows in buffer.items()} == {
        4: [40, 41, 42, 43],
        5: [50, 51, 52, 53],
    }


def test_the_stated_size_of_a_row_bounds_the_real_one_and_a_buffer_over_the_limit_is_refused(tmp_path):
    with opened_job(tiny_config("algo=iql"), tmp_path) as job:
        collect(job)
    real = sum(column[0].nbytes for column in job.main.buffer[1].values())

    assert real <= bytes_per_step(team_spec(), 0) < 1.05 * real
    with pytest.raises(UserError, match=r"would take [\d.]+ GiB here; lower it to \d+"):
        train(tmp_path / "run", "algo=iql", "algo.buffer_env_steps=1e8")


def test_sampling_the_actor_is_epsilon_greedy_over_the_legal_actions():
    values, legal = torch.tensor([[9.0, 1.0, 2.0, 0.0]]), torch.tensor([[False, True, True, True]])
    actor = learner_for(tiny_config("algo=iql", "algo.final_epsilon=0.3"), team_spec()).actor
    (log_probs,) = log_probs_by_head(actor._logits(values, legal), legal, [4])
    np.testing.assert_allclose(log_probs.exp(), [[0, 0.1, 0.8, 0.1]], atol=1e-6)


def test_several_heads_are_refused_before_training():
    with pytest.raises(UserError, match="values one action at a time"):
        learner_for(tiny_config("algo=iql", "model=general"), Errand().spec.teams[0])


@pytest.mark.parametrize("more", [(), ("model=recurrent", "league=teammates", "opponent=self_play")])
def test_a_resume_is_exact_and_the_buffer_stays_out_of_the_checkpoint(tmp_path, more):
    broken, unbroken = (train(tmp_path / str(n), "algo=iql", f"max_updates={n}", *more) for n in (3, 5))

    resume(broken, max_updates=5)

    assert differences(training_state(broken), training_state(unbroken)) == []
    assert [file.name[-9:-3] for file in sorted((broken / "buffer").iterdir())] == ["000004", "000005"]
    assert load(broken)["callbacks"]["buffers"] == {"listed": [[0, 0, 4], [0, 0, 5]]}
    assert rows(broken)[-1]["loss/td"] > 0


def test_it_learns_to_win_a_small_fight(tmp_path):
    task = ("env.teams=[[missile,missile],[drone,drone,drone]]", "opponent=idle", "env.max_steps=20")
    units = ("env.units.missile.speed=2500", "env.units.drone.hp=10")
    sizes = ("env.num_envs=32", "algo.gradient_steps=16", "algo.batch_sequences=16", "algo.buffer_env_steps=8000")
    run = ("horizon_env_steps=10240", "evaluation.every_env_steps=1e6", "evaluation.episodes=32")
    history = rows(train(tmp_path, "algo=iql", "algo.target_every_steps=8", *task, *units, *sizes, *run))

    assert history[1]["train/win_rate"] < 0.4 < 0.8 < history[-1]["eval/win_rate"]


def test_going_back_to_an_earlier_checkpoint_keeps_the_later_buffer(tmp_path):
    later = {
        file.name: file.read_bytes() for file in (train(tmp_path, "algo=iql", "max_updates=5") / "buffer").iterdir()
    }
    resume(tmp_path, "update-000002.ckpt", max_updates=3)
    assert {file.name: file.read_bytes() for file in tmp_path.glob("superseded/*/buffer/*")} == later


@pytest.mark.parametrize(("decay", "halfway"), [("linear", 0.52), ("exponential", 0.2)])
def test_epsilon_falls_to_its_final_value_and_stays(decay, halfway):
    given = f"algo.epsilon_decay={decay}", "algo.final_epsilon=0.04", "algo.epsilon_env_steps=100"
    learner, found = learner_for(tiny_config("algo=iql", *given), team_spec()), []
    for learner.progress.env_steps in (0, 50, 100, 500):
        learner.before_update()
        found.append(learner.exploration.epsilon)
    assert found == pytest.approx([1, halfway, 0.04, 0.04])


def test_rewards_are_scaled_by_the_root_mean_square_of_all_so_far():
    scale = RewardScale()
    scale.take_in(torch.zeros(2), torch.ones(2).bool())
    assert scale() == 1, "until there has been a reward"
    scale.take_in(torch.tensor([3.0, -3.0, 0.0, 6.0, 99.0]), torch.arange(5) < 4)
    assert scale().item() == pytest.approx(3)
