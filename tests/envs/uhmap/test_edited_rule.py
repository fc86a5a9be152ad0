"""The rule that a researcher reads is the one that is played."""

import os
import shutil
import subprocess
import sys

from hmp_pl.system import builds
from tests.envs.uhmap.tasks import make_env
from tests.helpers import ROOT

PROGRAM = """
from tests.envs.uhmap.scenario import Scenario, dummy, laser
print(Scenario([laser(0)], [dummy(500)]).run(2).lost[1])
"""


def test_an_edit_takes_effect_on_the_next_run_with_no_build(tmp_path):
    def lost():
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=ROOT, env=env, capture_output=True, text=True)
        return float(done.stdout or done.stderr)

    rules = shutil.copytree(builds.PACKAGE, tmp_path / "hmp_pl") / "envs/uhmap/native/damage.py"
    before = lost()

    rules.write_text(rules.read_text().replace("unit.hp -= damage", "unit.hp -= damage + damage"))

    assert lost() == 2 * before > 0


def test_any_script_has_room_to_attack_in_groups():
    """So a new one may call `lined_attack`."""
    games = make_env("uhmap_huge", scripts=[["idle"]]).games

    assert games.records["leaders"]["length"].min() > 50
