"""Run folders with real configs and chosen scores."""

import functools
import json

import yaml

from hmp_pl.commands import report
from hmp_pl.commands.composition import load_config


@functools.cache
def _config_text(*overrides):
    return json.dumps(load_config(overrides).model_dump(mode="json"))


def make_run(folder, scores, *overrides, seed=0, seconds=10.0, edit=None, score_name="win_rate"):
    """Update k is at k thousand env steps and k times `seconds`. A score of None is an update with no evaluation."""
    config = json.loads(_config_text(*overrides)) | {"seed": seed, "run_dir": str(folder), "max_updates": len(scores)}
    if edit:
        edit(config)
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "run.json").write_text(json.dumps({"format_version": 1, "run_id": str(seed)}))
    rows = [
        {"update": update, "env_steps": 1000 * update, "wall_s": seconds * update, f"train/{score_name}": 0.25}
        | ({} if score is None else {f"eval/{score_name}": score})
        for update, score in enumerate(scores, start=1)
    ]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def write_report(*arguments):
    report.run(list(map(str, arguments)))


def read_report(capsys, *arguments):
    write_report(*arguments, "--json")

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(capsys.readouterr().out, parse_constant=refuse)
