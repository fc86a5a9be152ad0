import csv
import json
import shutil
import sys

import pytest

from hmp_pl.errors import UserError
from hmp_pl.reports import reading
from hmp_pl.runs.folder import RunFolder
from hmp_pl.system import extras
from tests import helpers
from tests.reports.folders import make_run, read_report, write_report


@pytest.fixture
def sweep(tmp_path):
    """Three seeds, of which one is short and never reaches 0.8."""
    make_run(tmp_path / "sweep/0", [0.1, None, 0.9, 1.0], seed=0, seconds=10)
    make_run(tmp_path / "sweep/1", [0.3, 0.8, None, 0.6], seed=1, seconds=30)
    make_run(tmp_path / "sweep/deeper/2", [0.2, 0.2], seed=2, seconds=20)
    return tmp_path / "sweep"


def test_scores_of_unequal_runs_match_hand_worked_values(sweep, capsys):
    report = read_report(capsys, sweep)

    (group,) = report["groups"]
    assert [group["final"], group["final_low"], group["final_high"]] == pytest.approx([0.6, 0.2, 1.0])
    assert (group["final_env_steps_min"], group["final_env_steps_max"]) == (2000, 4000)
    assert [run["wall_s_to_threshold"] for run in group["runs"]] == [30, 60, None]
    assert (group["num_reached"], group["env_steps_to_threshold"], group["wall_s_to_threshold"]) == (2, 3000, 60)
    curve = group["curves"]["env_steps"]
    assert curve["num_runs"] == [3, 3, 2, 2]
    assert curve["iqm"] == pytest.approx([0.2, 0.5, 0.8, 0.8])
    assert curve["low"][2:] == [None, None]
    assert report["notes"] == [
        "algo=hete_league: its runs differ in length, so the final score mixes 2,000 to 4,000 env steps"
    ]


def test_a_threshold_that_few_reach_has_no_time(sweep, capsys):
    write_report(sweep, "--threshold", 0.95)

    row = " ".join(capsys.readouterr().out.splitlines()[-1].split())
    assert row == "algo=hete_league native 3 0.600 0.200 to 1.000 lined_attack greedy 2k to 4k 1 of 3 - -"


def test_only_win_rates_have_a_default_threshold(sweep, capsys):
    report = read_report(capsys, sweep, "--metric", "update")

    assert (report["threshold"], report["groups"][0]["num_reached"]) == (None, None)
    assert report["groups"][0]["final"] == pytest.approx(10 / 3)


def test_each_run_counts_once_however_it_is_named(sweep, capsys):
    checkpoint = sweep / "0/checkpoints/best.ckpt"
    checkpoint.parent.mkdir()
    checkpoint.touch()
    for name in ("superseded/earlier", "wandb/offline-run/files"):
        shutil.copytree(sweep / "1", sweep / "0" / name)
    (sweep / "deeper/loop").symlink_to(sweep)

    assert read_report(capsys, checkpoint)["groups"][0]["final"] == 1.0
    assert read_report(capsys, checkpoint, sweep, sweep / "deeper/../1")["groups"][0]["num_runs"] == 3


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("metrics.jsonl", None, "it has no metrics.jsonl"),
        ("metrics.jsonl", "", "metrics.jsonl has no complete row"),
        ("metrics.jsonl", '{"update": 1, "env_st', "metrics.jsonl has no complete row"),
        ("metrics.jsonl", '{"update": 1, "env_steps": 1, "wall_s": 1}', "it has no value of eval/win_rate"),
        ("config.yaml", None, "it has no config.yaml"),
        ("config.yaml", "", "config.yaml is damaged"),
        ("config.yaml", "env: [", "config.yaml is damaged"),
        ("config.yaml", "env: !!python/object/apply:os.getcwd []", "config.yaml is damaged"),
        ("config.yaml", "a: &a [*a]", "config.yaml uses YAML aliases, which can expand without limit"),
        ("config.yaml", "seed: 1", "config.yaml names no task"),
        pytest.param("config.yaml", "#" * (2**20 + 1), "config.yaml is larger than the limit of 1 MiB", id="large"),
        ("run.json", '{"format_v', "run.json is damaged"),
    ],
)
def test_an_unusable_run_is_skipped_with_its_reason(sweep, capsys, name, content, reason):
    (sweep / "1" / name).unlink()
    if content is not None:
        (sweep / "1" / name).write_text(content)

    report = read_report(capsys, sweep)

    assert report["skipped"] == [{"path": str(sweep / "1"), "reason": reason}]
    assert [run["seed"] for run in report["groups"][0]["runs"]] == [0, 2]


def test_a_crashed_run_counts_up_to_its_half_written_line(tmp_path, capsys):
    metrics = make_run(tmp_path / "run", [0.1, 0.2, 0.9]) / "metrics.jsonl"
    metrics.write_text(metrics.read_text()[:-3])

    write_report(tmp_path, "--json")

    printed = capsys.readouterr()
    (run,) = json.loads(printed.out)["groups"][0]["runs"]
    assert (run["final"], run["finished"]) == (0.2, False)
    assert "ignored 1 incomplete line" in printed.err
    assert "has not reached its budget" in printed.err


@pytest.mark.parametrize("value", ["null", "NaN", "Infinity", '"0.9"', "true", "1" + "0" * 400])
def test_a_value_that_is_not_a_finite_number_is_no_measurement(tmp_path, capsys, value):
    metrics = make_run(tmp_path / "run", [0.5, 0.75]) / "metrics.jsonl"
    metrics.write_text(metrics.read_text().replace("0.75", value))

    assert read_report(capsys, tmp_path)["groups"][0]["curves"]["env_steps"]["iqm"] == [0.5]


def test_files_saved_on_windows_read_the_same(sweep, capsys):
    expected = read_report(capsys, sweep)
    for file in (sweep / "0").iterdir():
        file.write_text(file.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")

    assert read_report(capsys, sweep) == expected


def test_repeated_seeds_and_live_tuning_are_pointed_out(tmp_path, capsys):
    make_run(tmp_path / "first", [0.5])
    tuned = RunFolder(make_run(tmp_path / "second", [0.5]))
    tuned.tuning_log.write_text(json.dumps({"update": 1, "changes": {"algo.clip": {"old": 0.1, "new": 0.2}}}))

    changed, repeated = read_report(capsys, tmp_path)["notes"]

    assert "second had algo.clip changed while it ran" in changed
    assert "2 runs share seed 0" in repeated


def test_a_real_run_without_an_evaluation_shows_its_training_score(tmp_path, capsys):
    folder = helpers.train(tmp_path / "run", "max_updates=2", "evaluation.every_env_steps=10000")
    # Reaching a budget brings a closing evaluation, which a run that is still under way lacks.
    rows = [{key: value for key, value in row.items() if not key.startswith("eval/")} for row in helpers.rows(folder)]
    (folder / "metrics.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    capsys.readouterr()

    report = read_report(capsys, folder)

    last, (run,) = helpers.rows(folder)[-1], report["groups"][0]["runs"]
    assert report["notes"] == ["no run has eval/win_rate yet, so this is train/win_rate"]
    assert (run["final"], run["final_wall_s"], run["finished"]) == (last["train/win_rate"], last["wall_s"], True)


def test_csv_holds_the_table_and_no_formula(tmp_path):
    formula = make_run(tmp_path / "run", [-0.5], edit=lambda config: config["env"].update(backend="=1+1"))

    write_report(formula, "-o", tmp_path / "new/scores.csv")

    (row,) = csv.DictReader((tmp_path / "new/scores.csv").read_text().splitlines())
    assert (row["backend"], row["final"], row["final_low"], row["num_reached"]) == ("'=1+1", "-0.5", "", "0")


def test_tables_need_neither_torch_nor_matplotlib(sweep, tmp_path):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['torch', 'matplotlib', 'PIL', 'scipy']))"
    program = f"{blocked}; from hmp_pl.commands.main import main; main()"

    done = helpers.run(
        [sys.executable, "-c", program, "report", "sweep", "-o", "scores.csv", "-o", "table.tex", "--json"], tmp_path
    )

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["groups"][0]["num_runs"] == 3
    assert "algo=hete_league,native,3,0.6,0.2,1," in (tmp_path / "scores.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "'nowhere' does not exist"),
        ("sweep empty", "there is no run in 'empty'"),
        ("sweep/0/run.json", "is not a checkpoint inside a run folder"),
        ("sweep --metric eval/winrate", "did you mean 'eval/win_rate'"),
        ("sweep --threshold nan", "should be a finite number"),
        ("sweep -o curves.jpg", "should end in .html or .png or .pdf or .csv"),
        ("sweep --table table.png", "should end in .csv or .tex"),
        ("sweep --table scores.csv", "'scores.csv' is named twice"),
        ("sweep --figure profile a.pdf", "did you mean 'profiles'"),
        ("sweep --figure improvement a.pdf", "hete_league is the only algorithm"),
        ("sweep --label algo=mappo", "should be NAME=OVERRIDES"),
        ("sweep --label A=algo='mappo", "quotation that is not closed"),
        ("sweep --label A=algo=mappo,ippo", "takes one value for a key"),
        ("sweep --label A=algo=mappo", "matches no run; the nearest, sweep/0, has algo=hete_league and not mappo"),
        ("sweep --label A=algo.clipp=1", "did you mean 'algo.clip'"),
        ("sweep --label A=experiment=publishd", "did you mean 'published'"),
        ("sweep --label A=algo=hete_league --label B=model=relative", "'A' and 'B' both match sweep/0"),
        ("sweep --range uhmap_adversial=1,0", "LOW below HIGH"),
        ("sweep --range uhmap_adversial=0,inf", "LOW below HIGH"),
        ("sweep --range uhmap_adversal=0,1", "did you mean 'uhmap_adversial'"),
        ("crashed", "no run can be read.*\n  crashed: it has no metrics.jsonl"),
        ("sweep newer", "'newer' has format version 2.*upgrade"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(sweep, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (make_run(tmp_path / "crashed", [0.5]) / "metrics.jsonl").unlink()
    (make_run(tmp_path / "newer", [0.5]) / "run.json").write_text('{"format_version": 2}')

    with pytest.raises(UserError, match=message):
        write_report(*arguments.split(), "-o", "scores.csv")

    assert not (tmp_path / "scores.csv").exists()


def test_too_many_runs_are_refused(sweep, monkeypatch):
    monkeypatch.setattr(reading, "MAX_RUNS", 2)
    with pytest.raises(UserError, match="limit of 2 runs"):
        write_report(sweep)


def test_a_picture_asks_for_the_plots_extra(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "has_extra", lambda extra: False)
    with pytest.raises(UserError, match=r"a \.png report needs the plots extra"):
        write_report(sweep, "-o", tmp_path / "curves.png")


def test_a_percentage_is_refused_as_the_threshold_of_a_win_rate(tmp_path):
    with pytest.raises(UserError, match="between 0 and 1, got 80"):
        write_report(make_run(tmp_path / "run", [0.9]), "--threshold=80")
