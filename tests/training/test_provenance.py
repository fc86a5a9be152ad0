"""A run keeps the user's own code that it ran."""

import os
import sys

from tests.helpers import TRAIN, run, tiny

PLUGIN = """
import json, torch
from hmp_pl.api import PPO, register_algorithm
from parts import weight

register_algorithm("mine", type("Mine", (PPO,), {}))
"""
FILES = {
    "first/plugin.py": PLUGIN,
    "second/plugin.py": "import pathlib; pathlib.Path('first/plugin.py').write_text('# edited once it has run')",
    "parts/__init__.py": "",
    "parts/weight.py": "WEIGHT = 1",
    "parts/unused.py": "",
    "watcher.py": "from pytorch_lightning import Callback\nclass Watcher(Callback): ...",
}


def kept(folder):
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*") if file.is_file()}


def test_plugins_their_imports_and_callbacks_are_kept_as_they_ran(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    variables = {"HMP_PL_PLUGINS": "first/plugin.py,second/plugin.py", "PYTHONPATH": path}
    own = ("algo=mine", "+callbacks.watcher._target_=watcher.Watcher", "max_updates=1", "logger=none", "run_dir=run")

    done = run([*TRAIN, *tiny(*own)], tmp_path, env=os.environ | variables, afresh=True)

    assert done.returncode == 0, done.stderr
    found = kept(tmp_path / "run/provenance/launch-1")
    assert sorted(found.values()) == sorted(text for name, text in FILES.items() if "unused" not in name)
    assert (found["plugin.py"], found["parts/weight.py"]) == (PLUGIN, "WEIGHT = 1")


def test_a_script_that_registers_its_own_algorithm_is_kept(tmp_path):
    overrides = tiny("algo=mine", "max_updates=1", "logger=none", "run_dir=run")
    script = "from hmp_pl import api\nclass Mine(api.PPO): ...\napi.register_algorithm('mine', Mine)\n"
    script += f"api.train({overrides})"
    (tmp_path / "study.py").write_text(script)

    done = run([sys.executable, "study.py"], tmp_path)

    assert done.returncode == 0, done.stderr
    assert kept(tmp_path / "run/provenance/launch-1") == {"study.py": script}
