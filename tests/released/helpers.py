import json

import pytest

from tests.helpers import HMP_PL, run


def hmp_pl(folder, *arguments):
    done = run([*HMP_PL, *arguments], folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows(run_folder):
    return [json.loads(line) for line in (run_folder / "metrics.jsonl").read_bytes().splitlines()]


def lost(old, new, path=""):
    """The paths at which `new` lacks or contradicts something in `old`. It may have further keys."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old for found in lost(old[key], new.get(key, ...), f"{path}/{key}")]
    return [] if new == (pytest.approx(old, rel=1e-5) if isinstance(old, float) else old) else [path]
