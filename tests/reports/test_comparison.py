import csv
import itertools

import pytest

from hmp_pl.errors import UserError
from hmp_pl.reports import comparison, latex
from tests.reports.folders import make_run, read_report, write_report

BATTLE, SPREAD = "uhmap_adversial", "simple_spread"


@pytest.fixture
def paper(tmp_path):
    """Win rates beside returns. IPPO has fewer seeds, and lacks the last task."""
    finals = {
        (BATTLE, "mappo"): [0.6, 0.7, 0.8],
        (BATTLE, "ippo"): [0.2, 0.7],
        (SPREAD, "mappo"): [-40, -30, -20],
        (SPREAD, "ippo"): [-60],
        ("uhmap_huge", "mappo"): [0.1, 0.1, 0.1],
    }
    for index, ((task, algorithm), scores) in enumerate(finals.items()):
        start, name = (-100, "return") if task == SPREAD else (0.05, "win_rate")
        for seed, score in enumerate(scores):
            folder = tmp_path / f"runs/{index}/{seed}"
            make_run(folder, [start, score], f"env={task}", f"algo={algorithm}", seed=seed, score_name=name)
    return tmp_path / "runs"


def rows_of(tmp_path, capsys, commands, *labels):
    for index, command in enumerate(commands):
        make_run(tmp_path / str(index), [0.5], *command.split(), seed=index)
    found = read_report(capsys, tmp_path, *(f"--label={label}" for label in labels))["comparison"]
    return {task["task"]: list(task["scores"]) for task in found["tasks"]}


def test_returns_are_normalised_and_a_task_that_one_lacks_is_left_out(paper, capsys):
    found = read_report(capsys, paper)["comparison"]

    assert [(task["task"], task["metric"], task["range"], task["aggregated"]) for task in found["tasks"]] == [
        (BATTLE, "eval/win_rate", [0, 1], True),
        ("uhmap_huge", "eval/win_rate", [0, 1], False),
        (SPREAD, "eval/return", [-100, -20], True),
    ]
    assert found["aggregates"]["mappo"]["mean"]["value"] == pytest.approx((0.7 + 70 / 80) / 2)
    assert found["aggregates"]["ippo"]["mean"] == {"value": pytest.approx((0.45 + 0.5) / 2), "low": None, "high": None}
    chances = {(one["algorithm"], one["over"]): one["value"] for one in found["improvement"]}
    assert chances == pytest.approx({("mappo", "ippo"): (4.5 / 6 + 1) / 2, ("ippo", "mappo"): 1.5 / 6 / 2})
    profile = found["profiles"]["ippo"]
    assert (profile["threshold"][80], profile["value"][80]) == pytest.approx((0.4, 0.75))
    assert found["notes"] == [
        "uhmap_huge is left out of the aggregates, as it has no run of ippo",
        "no interval for ippo, as that needs 3 runs on every task",
    ]


def test_scores_in_training_are_not_pooled_with_evaluations(tmp_path, capsys):
    make_run(tmp_path / "evaluated", [0.75])
    make_run(tmp_path / "not yet", [None], "env=uhmap_huge")

    found = read_report(capsys, tmp_path)["comparison"]

    assert [one["mean"]["value"] for one in found["aggregates"].values()] == [0.75]
    assert "uhmap_huge is left out of the aggregates, as it has no evaluation" in found["notes"]


def test_the_groups_keep_to_the_reports_one_metric(paper, capsys):
    report = read_report(capsys, paper)
    write_report(paper)

    assert {group["task"] for group in report["groups"]} == {BATTLE, "uhmap_huge"}
    assert len(report["skipped"]) == 4
    printed = capsys.readouterr()
    assert "-30.000 [-40.000, -20.000] (3)" in printed.out
    assert "skipped" not in printed.err
    assert "uhmap_huge is left out" in printed.err


def test_a_given_range_replaces_the_measured_one(paper, capsys):
    found = read_report(capsys, paper, "--range", f"{SPREAD}=-130,-30")["comparison"]["aggregates"]["mappo"]

    assert found["mean"]["value"] == pytest.approx((0.7 + 1) / 2)
    assert found["optimality_gap"]["value"] == pytest.approx((0.3 + 0.1 / 3) / 2)


def test_a_task_on_which_nothing_moved_counts_as_zero(tmp_path, capsys):
    make_run(tmp_path / "run", [-3.0, -3.0], score_name="return")

    assert read_report(capsys, tmp_path)["comparison"]["aggregates"]["hete_league"]["iqm"]["value"] == 0


def test_names_and_the_order_of_the_arguments_change_no_interval(tmp_path, capsys):
    for index, (task, algorithm, seed) in enumerate(itertools.product([BATTLE, SPREAD], ["mappo", "ippo"], range(7))):
        make_run(tmp_path / str(index), [index**2 % 29 / 29], f"env={task}", f"algo={algorithm}", seed=seed)

    plain = read_report(capsys, tmp_path)["comparison"]
    other = read_report(capsys, *sorted(tmp_path.iterdir(), reverse=True), "--label", f"a=env={BATTLE}")["comparison"]

    assert other["algorithms"] == plain["algorithms"][::-1]
    assert (other["aggregates"], other["improvement"][::-1]) == (plain["aggregates"], plain["improvement"])


@pytest.mark.parametrize(
    ("arms", "columns"),
    [
        (["algo=mappo", "algo=ippo"], ["mappo", "ippo"]),
        (["", "algo.learning_rate=0.1"], ["algo.learning_rate=default", "algo.learning_rate=0.1"]),
        (["algo.learning_rate=0.004", "algo.learning_rate=0.002"],) * 2,
        (["", "model=recurrent"], ["model=default", "model=recurrent"]),
        (
            ["", "algo.optimizer=adam algo.clip=0.1"],
            ["algo.clip=0.2 algo.optimizer=default", "algo.clip=0.1 algo.optimizer=adam"],
        ),
    ],
    ids=["presets", "against the default", "each task's default", "models", "one task's default"],
)
def test_an_arm_is_one_column_whatever_each_task_presets(tmp_path, capsys, arms, columns):
    commands = [
        f"env={task} {arm if 'algo=' in arm else f'algo=mappo {arm}'}" for task in (BATTLE, SPREAD) for arm in arms
    ]

    rows = rows_of(tmp_path, capsys, commands)

    assert list(rows.values()) == 2 * [[f"mappo {one}" if "=" in one else one for one in columns]]


def test_tuning_for_each_task_and_unequal_budgets_are_pointed_out(tmp_path, capsys):
    make_run(tmp_path / "a", [0.5], "algo=mappo", "algo.clip=0.1")
    make_run(tmp_path / "b", [0.5], "algo=mappo", f"env={SPREAD}")
    make_run(tmp_path / "c", [0.5, 0.5], "algo=ippo")

    notes = read_report(capsys, tmp_path)["comparison"]["notes"]

    assert "mappo counts as one algorithm, though it was given other values by task: algo.clip" in notes
    assert f"{BATTLE}: the algorithms are compared at 1,000 to 2,000 env steps" in notes


@pytest.mark.parametrize(
    ("other", "tasks"),
    [
        ("opponent=idle", [f"{BATTLE} against lined_attack", f"{BATTLE} against idle"]),
        ("env.reward.kill=0.5", [f"{BATTLE} env.reward.kill=0.1", f"{BATTLE} env.reward.kill=0.5"]),
        ("opponent=self_play", [BATTLE]),
        ("env.num_envs=64", [BATTLE]),
    ],
)
def test_a_task_is_what_is_scored_and_not_what_is_trained_on(tmp_path, capsys, other, tasks):
    assert list(rows_of(tmp_path, capsys, ["", other])) == tasks


def test_two_environments_under_one_name_are_two_tasks(tmp_path, capsys):
    rows = rows_of(tmp_path, capsys, [f"env=pettingzoo env.name=mine env.id={module}" for module in "ab"])

    assert list(rows) == ["mine env.id=a", "mine env.id=b"]


@pytest.mark.parametrize(
    ("commands", "labels", "rows"),
    [
        (
            ["algo=ippo", "algo=mappo", "algo=mappo algo.clip=0.1"],
            ["Ours (c=0.1)=algo=mappo algo.clip=1e-1", "MAPPO=algo=mappo", f"Battle=env={BATTLE}"],
            {"Battle": ["Ours (c=0.1)", "MAPPO", "ippo"]},
        ),
        (["", "algo.clip=0.1"], ["A=algo=hete_league"], {BATTLE: ["A algo.clip=0.2", "A algo.clip=0.1"]}),
        (["", "env.reward.kill=0.5"], ["Shaped=env.reward.kill=0.5"], {BATTLE: ["Shaped", "hete_league"]}),
        (
            ["algo=mappo", "experiment=mappo_paper max_env_steps=10"],
            ["Paper=experiment=mappo_paper"],
            {BATTLE: ["Paper", "mappo"]},
        ),
        (["env=vmas env.id=balance"], ["Bar=env=vmas env.id=balance"], {"Bar": ["mappo"]}),
        (["", "league=none"], ["Alone=algo=hete_league league=none"], {BATTLE: ["Alone", "hete_league"]}),
        (
            ["algo=mappo", f"env={SPREAD} algo=ippo"],
            ["PPO=algo=mappo", "PPO=env=pettingzoo algo=ippo"],
            {BATTLE: ["PPO"], SPREAD: ["PPO"]},
        ),
    ],
    ids=[
        "the closest wins",
        "no pooling",
        "a key of the task",
        "an experiment",
        "a suite",
        "a league",
        "one name twice",
    ],
)
def test_labels_name_and_order_the_table(tmp_path, capsys, commands, labels, rows):
    assert rows_of(tmp_path, capsys, commands, *labels) == rows


@pytest.mark.parametrize(
    ("folders", "limit", "reason"), [("14", 14, "no task has runs of every"), ("01", 1, "limit is 1")]
)
def test_where_nothing_can_be_aggregated_the_table_stands(paper, capsys, monkeypatch, folders, limit, reason):
    monkeypatch.setattr(comparison, "MAX_ALGORITHMS", limit)
    runs = [paper / name for name in folders]

    found = read_report(capsys, *runs, "-o", paper / "table.tex", "--table", paper / "table.csv")["comparison"]

    assert (len(found["algorithms"]), found["aggregates"], found["improvement"]) == (2, {}, [])
    assert reason in found["notes"][0]
    with pytest.raises(UserError, match=f"cannot draw iqm, as .*{reason}"):
        write_report(*runs, "--figure", "iqm", paper / "iqm.pdf")


def test_the_csv_has_a_row_for_each_task_and_no_formula(paper):
    write_report(paper, "--label", '@a,"b"=algo=ippo', "--label", f"+1=env={SPREAD}", "--table", paper / "table.csv")

    rows = list(csv.DictReader((paper / "table.csv").read_text().splitlines()))

    assert [(row["task"], row["metric"], row["mappo"], row['\'@a,"b"']) for row in rows[:3]] == [
        ("'+1", "eval/return", "-30", "-60"),
        (BATTLE, "eval/win_rate", "0.7", "0.45"),
        ("uhmap_huge", "eval/win_rate", "0.1", ""),
    ]
    assert (rows[0]["mappo low"], rows[0]["mappo high"], rows[0]["mappo runs"]) == ("-40", "-20", "3")
    assert (rows[4]["task"], rows[4]["metric"], rows[4]["mappo"]) == ("", "normalised/mean", "0.7875")


def test_the_latex_table_has_the_scores_and_says_what_they_are(paper):
    write_report(paper, "--label", "50% A&B=algo=mappo", "-o", paper / "table.tex")

    comments, _, table = (paper / "table.tex").read_text().partition("\\begin{tabular}{llcc}\n")

    assert all(line.startswith("% ") for line in comments.splitlines())
    assert "against lined_attack" in comments
    assert f"{SPREAD} goes from -100 to -20" in comments
    lines = table.splitlines()
    assert lines[1] == r"Task & Metric & 50\% A\&B & ippo \\"
    assert lines[5] == r"uhmap\_huge & win rate & $0.10$ & -- \\[-3pt]"
    assert lines[7:9] == [
        r"simple\_spread & return & $\mathbf{-30.0}$ & $-60.0$ \\[-3pt]",
        r" &  & {\scriptsize $[-40.0, -20.0]$ (3)} & {\scriptsize (1)} \\[2pt]",
    ]
    assert lines[10].startswith(r"2 of 3 tasks & normalised IQM & $\mathbf{0.78}$ &")


@pytest.mark.parametrize(
    ("label", "written"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("$a_1^2$ #", r"\$a\_1\textasciicircum{}2\$ \#"),
        ("[a]*", "{[}a]{*}"),
        ("<~>", r"\textless{}\textasciitilde{}\textgreater{}"),
        ("a---b", "a-{}-{}-b"),
        ("Q(λ) Δ é", r"Q($\lambda$) $\Delta$ é"),
    ],
)
def test_a_label_stays_text_in_latex(label, written):
    assert latex.as_text(label) == written
