import pytest

from tests.reports.folders import make_run, read_report


def groups_of(tmp_path, capsys, *commands):
    for index, command in enumerate(commands):
        make_run(tmp_path / str(index), [0.5], *command.split(), seed=index)
    return read_report(capsys, tmp_path)["groups"]


@pytest.mark.parametrize(
    "commands",
    [
        ["algo=hete_league", "algo=ppo_ma"],
        ["env=uhmap_adversial", "env=uhmap_huge"],
        ["model=relative", "model=published"],
        ["horizon_env_steps=1000000", "horizon_env_steps=2000000"],
        ["env.num_envs=64", "env.num_envs=256"],
        ["env.num_envs=64 rollout.steps=8", "env.num_envs=256 rollout.steps=16"],
        ["league.capacity=4", "league.capacity=0"],
        ["algo=hete_league algo.clip=0.2", "algo=ppo_ma algo.clip=0.1"],
    ],
    ids=lambda commands: commands[-1],
)
def test_labels_are_the_overrides_and_not_what_they_imply(tmp_path, capsys, commands):
    assert [group["label"] for group in groups_of(tmp_path, capsys, *commands)] == commands


@pytest.mark.parametrize(
    ("shared", "commands"),
    [
        ("opponent=learner algo.clip=0.1", ["opponent.algo.clip=0.1", "opponent.algo.clip=0.2"]),
        ("opponent=learner", ["opponent.algo.name=hete_league", "opponent.algo.name=ppo_ma"]),
        ("opponent=frozen", ["opponent.players=[outputs/a]", "opponent.players=[outputs/b]"]),
    ],
    ids=["not inherited", "its algorithm", "exploiters"],
)
def test_labels_leave_out_what_an_opponent_inherits_or_implies(tmp_path, capsys, shared, commands):
    groups = groups_of(tmp_path, capsys, *(f"{shared} {command}" for command in commands))

    assert [group["label"] for group in groups] == commands


def test_runs_without_a_win_rate_are_reported_by_their_return(tmp_path, capsys):
    metrics = make_run(tmp_path / "run", [-30.0, -12.5]) / "metrics.jsonl"
    metrics.write_text(metrics.read_text().replace("win_rate", "return"))

    report = read_report(capsys, tmp_path)

    assert (report["metric"], report["threshold"], report["notes"]) == ("eval/return", None, [])
    assert report["groups"][0]["final"] == -12.5


def test_bookkeeping_does_not_split_a_group(tmp_path, capsys):
    other = "threads=3 logger=none trainer.progress_bar=false checkpoint.every_seconds=1 max_env_steps=5000 resume=old"

    (group,) = groups_of(tmp_path, capsys, "", other)

    assert (group["label"], group["num_runs"]) == ("algo=hete_league", 2)


def test_warm_starts_form_one_group_of_their_own(tmp_path, capsys):
    groups = groups_of(tmp_path, capsys, "", "init_from=first", "init_from=second")

    assert [(group["label"], group["num_runs"]) for group in groups] == [("init_from=null", 1), ("init_from=RUN", 2)]


MANY = "algo.clip=0.11 algo.entropy=0.5 algo.gamma=0.5"


@pytest.mark.parametrize(
    ("other", "shared", "swept"),
    [
        ("", MANY, ["model.width=8", "model.width=16"]),
        ("algo=mappo", MANY, ["model.width=8", "model.width=16"]),
        ("algo=mappo model=general env=uhmap_huge opponent=idle", "", ["algo.clip=0.1", "algo.clip=0.3"]),
        (f"algo=mappo {MANY}", "", ["algo.dual_clip=5", "algo.dual_clip=3"]),
        ("algo=mappo", MANY, ["algo.passes=1 algo.value_weight=1", "algo.passes=2 algo.value_weight=2"]),
        ("algo=mappo", "", ["algo.gamma=0.99991", "algo.gamma=0.99992"]),
        ("algo=mappo", "", [f"env.scripts=[[lined_attack,seq_fire,{last}]]" for last in ("idle", "march")]),
        ("", "", [f"algo.clip=0.{n}1 algo.entropy=0.{n} algo.gamma=0.{n} model.width={8 * n}" for n in (1, 2)]),
    ],
    ids=[
        "behind a baseline's differences",
        "behind shared overrides",
        "behind choices",
        "at its default",
        "two at once at their defaults",
        "equal when rounded",
        "equal when cut short",
        "a random search",
    ],
)
def test_a_label_never_hides_what_was_swept(tmp_path, capsys, other, shared, swept):
    _, *groups = groups_of(tmp_path, capsys, other, *(f"{shared} {overrides}" for overrides in swept))

    for group, overrides in zip(groups, swept, strict=True):
        assert set(overrides.split()) <= set(group["label"].split())


def test_only_overrides_that_were_not_swept_are_cut(tmp_path, capsys):
    groups = groups_of(tmp_path, capsys, "algo=mappo", f"{MANY} model.width=8", f"{MANY} model.width=16")

    assert groups[1]["label"] == "algo=hete_league algo.clip=0.11 model.width=8 +2 more"
    assert groups[1]["settings"]["algo.gamma"] == 0.5


def test_an_ablation_is_named_by_its_own_key_alone(tmp_path, capsys):
    ablations = [*MANY.split(), "model.width=8"]

    assert [group["label"] for group in groups_of(tmp_path, capsys, "", *ablations)[1:]] == ablations


def test_a_sweep_over_a_pooled_key_is_named_and_a_label_parts_it(tmp_path, capsys):
    for start in ("cloned", "trained"):
        make_run(tmp_path / start, [0.5], f"init_from={start}")

    (note,) = read_report(capsys, tmp_path)["notes"]
    parted = read_report(capsys, tmp_path, "--label", "BC=init_from=cloned")

    assert "they differ in init_from" in note
    assert ([group["label"] for group in parted["groups"]], parted["notes"]) == (["BC", "hete_league"], [])


def test_a_long_label_spends_no_room_on_a_default_horizon(tmp_path, capsys):
    commands = ["horizon_env_steps=1000", "algo.clip=0.11 algo.entropy=0.5 algo.gamma=0.5"]

    assert [group["label"] for group in groups_of(tmp_path, capsys, *commands)] == commands


def test_backends_are_never_pooled_but_servers_are(tmp_path, capsys):
    def on_server(port):
        return lambda config: config["env"].update(backend="unreal", unreal={"address": f"127.0.0.1:{port}"})

    for seed, edit in enumerate([None, on_server(1), on_server(2)]):
        make_run(tmp_path / str(seed), [0.5], seed=seed, edit=edit)

    groups = read_report(capsys, tmp_path)["groups"]

    assert [(group["label"], group["backend"], group["num_runs"]) for group in groups] == [
        ("env.backend=native", "native", 1),
        ("env.backend=unreal", "unreal", 2),
    ]


def test_a_run_from_before_a_setting_existed_joins_the_default(tmp_path, capsys):
    make_run(tmp_path / "new", [0.5])
    make_run(tmp_path / "old", [0.5], seed=1, edit=lambda config: config["league"].pop("keep_best"))

    assert [group["num_runs"] for group in read_report(capsys, tmp_path)["groups"]] == [2]


@pytest.mark.parametrize(
    ("key", "then"), [("algo.step_cost", 0), ("algo.optimizer", "adam"), ("opponent.self_prob", 0)]
)
def test_such_a_run_is_not_credited_with_what_a_preset_has_set_since(tmp_path, capsys, key, then):
    section, name = key.split(".")
    make_run(tmp_path / "a_old", [0.5], "opponent=self_play", edit=lambda config: config[section].pop(name))
    make_run(tmp_path / "b_same", [0.5], "opponent=self_play", f"{key}={then}", seed=1)
    make_run(tmp_path / "c_new", [0.5], "opponent=self_play", seed=2)

    groups = read_report(capsys, tmp_path)["groups"]

    assert {group["settings"][key] == then: group["num_runs"] for group in groups} == {True: 2, False: 1}


def test_a_run_without_a_curriculum_is_not_credited_with_the_presets(tmp_path, capsys):
    make_run(tmp_path / "a_old", [0.5], "opponent=self_play", edit=lambda config: config["env"].pop("curriculum"))
    make_run(tmp_path / "b_same", [0.5], "opponent=self_play", "env.curriculum=null", seed=1)
    make_run(tmp_path / "c_new", [0.5], "opponent=self_play", seed=2)

    without, usual = read_report(capsys, tmp_path)["groups"]

    assert (without["num_runs"], without["label"], without["settings"]) == (
        2,
        "env.curriculum=null",
        {"env.curriculum": None},
    )
    assert (usual["num_runs"], usual["settings"]) == (1, {})


def test_a_run_from_before_a_curriculums_newer_keys_joins_todays(tmp_path, capsys):
    def as_then(config):
        for key in ("side", "shift", "reward"):
            del config["env"]["curriculum"][key]

    make_run(tmp_path / "old", [0.5], "experiment=any_roster", edit=as_then)
    make_run(tmp_path / "new", [0.5], "experiment=any_roster", "env.curriculum.shift=0", seed=1)

    assert [group["num_runs"] for group in read_report(capsys, tmp_path)["groups"]] == [2]


def test_a_name_in_a_config_is_not_evaluated(tmp_path, capsys):
    make_run(tmp_path / "run", [0.5], edit=lambda config: config["algo"].update(name="${oc.env:HOME}"))

    assert read_report(capsys, tmp_path)["groups"][0]["label"] == "algo=${oc.env:HOME}"


def test_runs_without_some_of_the_presets_obstacles_are_groups_of_their_own(tmp_path, capsys):
    for name, change in {
        "a": "seed=0",
        "b": "env.obstacles=null",
        "c": "env.obstacles.rock=null",
        "d": "env.obstacles={}",
    }.items():
        make_run(tmp_path / name, [0.5], "env=uhmap_cover", change, seed=int(name == "d"))

    groups = read_report(capsys, tmp_path)["groups"]

    assert [group["num_runs"] for group in groups] == [1, 2, 1]
    assert [group["label"] for group in groups][1:] == ["env.obstacles=null", "env.obstacles.rock=null"]
