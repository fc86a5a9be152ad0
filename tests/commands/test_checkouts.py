"""Two checkouts that share an environment."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.helpers import ROOT


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    root = tmp_path_factory.mktemp("second")
    for folder in ("src/hmp_pl", "conf", "benchmarks", "tests/startup"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("*.ckpt"))
    for file in ("train.py", "tests/conftest.py", "tests/quick.py"):
        shutil.copy(ROOT / file, root / file)
    config = root / "conf" / "config.yaml"
    config.write_text(config.read_text(encoding="utf-8").replace("seed: 0", "seed: 41"), encoding="utf-8")
    return root


def python(root, *arguments, **variables):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=root, env=os.environ | variables, capture_output=True, text=True, timeout=100)


@pytest.mark.parametrize("arguments", [["train.py"], ["benchmarks/champion.py"], ["-m", "pytest", "tests"]])
def test_a_script_refuses_another_checkouts_package(second, arguments):
    done = python(second, *arguments, "--help")

    assert done.returncode == 1
    assert f"would run the code and configs of {ROOT / 'src' / 'hmp_pl'}" in done.stderr
    assert f"export PYTHONPATH={second / 'src'}" in done.stderr


def test_as_advised_it_has_its_own_configs(second):
    done = python(second, "train.py", "--cfg", "job", PYTHONPATH=str(second / "src"))
    assert yaml.safe_load(done.stdout)["seed"] == 41


def test_so_have_the_processes_that_it_starts(second):
    """As DDP ranks and environment workers are started."""
    show = "from hmp_pl.commands.composition import load_config; print(load_config().seed)"
    script = (
        f"import subprocess, sys; sys.path.insert(0, {str(second / 'src')!r})\n"
        "from hmp_pl.system.machine import same_imports\n"
        f"subprocess.run([sys.executable, '-P', '-c', {show!r}], env=same_imports())"
    )
    assert python(second, "-c", script).stdout == "41\n"
