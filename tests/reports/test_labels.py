import pytest

from hmp_pl.reports.labels import player_labels


@pytest.mark.parametrize(
    "labels",
    [
        {"/data/outputs/first/": "first", "/data/outputs/second@3": "second@3", "idle": "idle"},
        {"/data/ppo/run": "ppo/run", "/data/league/run": "league/run", "/data/league/other": "other"},
        {"/data/sweep/0": "sweep/0", "/data/sweep/1@2": "sweep/1@2"},
        {"/a/run/checkpoints/last.ckpt": "last", "/a/run/checkpoints/best.ckpt@2": "best@2", "/a/run": "run"},
        {"/a/one/checkpoints/last.ckpt": "one/last", "/a/two/checkpoints/best.ckpt": "two/best"},
        {"/data/idle": "data/idle", "idle": "idle"},
        {"/data/run/checkpoints/best.ckpt": "run/best", "idle": "idle"},
        {f"/{'a' * 20}{n}{'z' * 20}": f"{'a' * 13}\N{HORIZONTAL ELLIPSIS}{'z' * 14} #{n}" for n in (1, 2)},
        {"/data/a\nb": "a\N{REPLACEMENT CHARACTER}b", "/data/c": "c"},
    ],
    ids=[
        "runs",
        "same name",
        "sweep",
        "one run",
        "two runs",
        "a script's name",
        "one checkpoint",
        "long",
        "control character",
    ],
)
def test_labels_are_short_and_distinct(labels):
    assert player_labels(list(labels)) == labels
