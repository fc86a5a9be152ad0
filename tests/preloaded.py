"""What the server of tests/forked.py does once, which each command would otherwise do for itself.

None of it may depend on a command's folder, environment or plugins. Nor may it import `hmp_pl.commands.resolvers`,
which draws the name of a process's sweep.
"""

import scipy.optimize  # noqa: F401 - MPE's games import it
import wandb  # noqa: F401
from hydra import compose, initialize_config_module

import hmp_pl.compiler.cpu
import hmp_pl.training.job  # noqa: F401
from hmp_pl.compiler.sources import digest_of
from hmp_pl.envs.uhmap.step import play
from hmp_pl.runs.provenance import describe_launch
from hmp_pl.schema.presets import outside_presets, shipped_targets
from tests import quick  # noqa: F401 - for its effect

with initialize_config_module("hmp_pl.conf", version_base="1.3"):
    for overrides in ([], ["logger=none"]):
        compose("config", overrides)
digest_of(play)  # which reads each rule's bytecode
describe_launch()  # which lists the installed packages
outside_presets()
shipped_targets()
