"""What was typed is what runs."""

import pytest

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.commands.shell import search_path
from hmp_pl.errors import UserError

PUBLISHED = [name for name in group_options("experiment") if name.endswith(("_paper", "marl", "marl2", "published"))]


@pytest.mark.parametrize(
    ("choice", "key", "number"),
    [
        ("experiment=champion", "horizon_env_steps", "1000000"),
        ("algo=qmix", "horizon_env_steps", "1e6"),
        ("algo=ppo_ma", "env.num_envs", "16"),
        ("env=realm", "env.cap", "64"),
        ("experiment=pymarl2", "for_env.episode_steps", "25"),
        ("algo=qmix", "+for_env.q_learning.epsilon_share", "0.5"),
    ],
)
def test_a_quoted_number_is_that_number(monkeypatch, choice, key, number):
    monkeypatch.setenv("NUMBER", number)
    assert load_config([choice, f"{key}=${{oc.env:NUMBER}}"]) == load_config([choice, f"{key}={number}"])


@pytest.mark.parametrize("value", ["0", "-5", "soon", "null", "true", "nan", "1e40", "[8]"])
def test_nothing_is_derived_from_a_bad_value(value):
    with pytest.raises(UserError, match=r"^for_env\.episode_steps=.*: should be a number from 1 to \S+$"):
        load_config(["experiment=pymarl2", f"for_env.episode_steps={value}"])


@pytest.mark.parametrize("typo", ["+for_env.gama=0.5", "++for_env.ppo.pases=2", "+for_env.ppo={pases:2}"])
def test_a_key_for_the_environment_that_nothing_takes_is_refused(typo):
    with pytest.raises(UserError, match=r"unknown key 'for_env.(gama|ppo.pases)'.*for_env.(gamma|ppo.passes)"):
        load_config([typo])


def test_a_key_for_the_environment_may_be_another_algorithms_or_the_users_own():
    line = ["algo=qmix", "+for_env.ppo.passes=2", "+for_env.mine=0.5", "algo.gamma=${for_env.mine}"]
    assert load_config(line).algo.gamma == 0.5


def test_servers_listed_in_the_environment_each_get_a_world(monkeypatch):
    monkeypatch.setenv("SERVERS", "[127.0.0.1:1,127.0.0.1:2]")
    assert load_config(["env.backend=unreal", "env.unreal.address='${oc.decode:${oc.env:SERVERS}}'"]).env.num_envs == 2


@pytest.mark.parametrize("experiment", PUBLISHED)
def test_published_settings_are_the_same_in_self_play(experiment):
    usual, in_league = (load_config([f"experiment={experiment}", f"opponent={one}"]) for one in ("standard", "league"))
    assert in_league.model_dump(exclude={"opponent"}) == usual.model_dump(exclude={"opponent"})


def test_self_play_shifts_the_start_otherwise_or_when_asked():
    assert load_config(["opponent=self_play"]).curriculum.shift == 3000
    assert load_config(["experiment=mappo_paper", "opponent=self_play", "env.curriculum.shift=5"]).curriculum.shift == 5


@pytest.mark.parametrize(
    "start",
    [
        "---\n# @package _global_\n",
        "# @package _global_\n---\n",
        "--- # @package _global_\n",
        "\ufeff%YAML 1.1\r\n---\r\n# @package _global_\r\n",
        "# Mine.\n# @author Ann and Bo\n\n#@package\t_global_ # at the top level\n",
    ],
    ids=ascii,
)
def test_an_experiment_file_may_start_in_any_way_that_yaml_allows(tmp_path, start):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "mine.yaml").write_bytes(f"{start}seed: 77\n".encode())
    assert load_config([search_path(tmp_path), "experiment=mine"]).seed == 77


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("env=realm experiment=champion", r"env=realm and experiment=champion do not go .*env\.reward\.death"),
        ("experiment=published logger=none env=pendulum", "experiment=published and env=pendulum do not go together"),
        ("env=gymnasium env.id=Any-v0 experiment=any_roster", "env=gymnasium and experiment=any_roster do not go"),
        ("algo=qmix experiment=mappo_paper", "algo=qmix and experiment=mappo_paper do not go together"),
        ("experiment=mappo_paper model=relative", r"do not go together \(unknown key 'model.sequence_steps'\)"),
        ("env=realm algo=mappo seed=-1", "^seed=-1"),
        ("algo=qmix algo.entropy=0.1", r"choose from .*algo\.td_lambda"),
    ],
)
def test_options_that_do_not_go_together_are_named_in_one_line(line, message):
    with pytest.raises(UserError, match=message) as caught:
        load_config(line.split())
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("env", ["realm", "kuhn_poker"])
def test_an_environments_values_for_the_general_network_do_not_stop_a_plugins(env):
    assert load_config([f"env={env}"]).model != load_config(["model=general"]).model
    assert load_config([f"env={env}", "model=custom", "model.name=mine"]).model.options == {}


@pytest.mark.parametrize("choice", ["model=relative", "model=recurrent", "env=uhmap_large_scale"])
def test_the_champions_recipe_is_zero_sum_and_meets_no_script(choice):
    config = load_config(["experiment=champion", choice])
    reward = config.env.reward.model_dump() | config.env.curriculum.reward

    assert (reward["kill"] + reward["death"], reward["win"] + reward["loss"], config.algo.step_cost) == (0, 0, 0)
    assert config.opponent.players == ()
    assert getattr(config.model, "clock", False) == (choice != "model=recurrent")
