import pytest

from tests.helpers import TRAIN, differences, load, resume, rows, run, tiny, train, training_state

PUBLISHED = ("experiment=published", "algo.passes=3", "algo.resonance.cycle_env_steps=1280")


def timeless(folder):
    return [{key: value for key, value in row.items() if not key.startswith(("time/", "wall"))} for row in rows(folder)]


def test_six_updates_equal_three_a_move_and_three_more(tmp_path):
    unbroken = train(tmp_path / "unbroken", "max_updates=6")
    first = run([*TRAIN, *tiny("max_updates=3", "run_dir=first", "logger=none")], tmp_path)
    assert first.returncode == 0, first.stderr
    moved = (tmp_path / "first").rename(tmp_path / "moved (größer, a=b)")

    second = run([*TRAIN, f"resume={moved.name}", "max_updates=6"], tmp_path)

    assert second.returncode == 0, second.stderr
    assert differences(training_state(moved), training_state(unbroken)) == []
    assert timeless(moved) == timeless(unbroken)
    assert [row["update"] for row in rows(moved)] == [1, 2, 3, 4, 5, 6]
    assert sorted(row["wall_s"] for row in rows(moved)) == [row["wall_s"] for row in rows(moved)]
    for key in ("league/size", "league/frozen_share", "resonance/eta", "resonance/share"):
        assert any(row[key] > 0 for row in rows(moved)[2:4]), f"{key} was 0 around the break"


@pytest.mark.parametrize(
    "overrides",
    [PUBLISHED, ("model=published", "algo=ppo_ma", "opponent=march"), ("algo.passes=3", "algo.min_valid_fraction=1")],
    ids=["published", "ppo_ma", "passes cut short"],
)
def test_other_settings_resume_exactly(tmp_path, overrides):
    unbroken = train(tmp_path / "unbroken", *overrides, "max_updates=5")
    broken = train(tmp_path / "broken", *overrides, "max_updates=1")

    resume(broken, max_updates=3)
    resume(broken, max_updates=5)

    assert differences(training_state(broken), training_state(unbroken)) == []
    assert timeless(broken) == timeless(unbroken)


def test_the_seed_alone_decides_the_weights(tmp_path):
    def weights(name, *overrides):
        return load(train(tmp_path / name, "max_updates=2", "league=none", *overrides))["state_dict"]

    first = weights("first", "seed=0")

    assert differences(first, weights("no evaluation", "seed=0", "evaluation.every_env_steps=100000")) == []
    assert len(differences(first, weights("other seed", "seed=1"))) == len(first)


def test_raising_the_budget_does_not_reshape_the_schedules(tmp_path):
    train(tmp_path, "horizon_env_steps=256", "algo.learning_rate=0.01", "algo.final_learning_rate_share=0.2")
    resume(tmp_path, max_env_steps=512)
    assert [row["schedule/learning_rate"] for row in rows(tmp_path)] == pytest.approx([0.01, 0.006, 0.002, 0.002])


def test_resuming_an_earlier_checkpoint_loses_nothing(tmp_path):
    train(tmp_path, "max_updates=4", "checkpoint.keep_every_env_steps=256")
    before, state = timeless(tmp_path), training_state(tmp_path)

    resume(tmp_path, "update-000002.ckpt", max_updates=3)

    assert timeless(tmp_path) == before[:3]
    assert {load(tmp_path, file.name)["hmp_pl"]["update"] for file in tmp_path.glob("checkpoints/*")} <= {2, 3}
    assert load(tmp_path, "best.ckpt")["hmp_pl"]["update"] == load(tmp_path)["callbacks"]["checkpoints"]["best_update"]
    (kept,) = (tmp_path / "superseded").iterdir()
    assert timeless(kept) == before
    assert differences(training_state(kept), state) == []
