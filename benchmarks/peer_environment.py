"""Runs the programs of peer_programs/ in a virtual environment of their own, which pip fills on first use."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
PROGRAMS = ROOT / "benchmarks" / "peer_programs"
DEFAULT_FOLDER = ROOT / "outputs" / "peers"
SETTINGS = {"OMP_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}


class Peers:
    def __init__(self, environment: Path) -> None:
        self.python = environment / "bin" / "python"
        if not self.python.exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        wanted = ["--constraint", ROOT / "constraints.txt", "--requirement", PROGRAMS / "requirements.txt"]
        subprocess.run([self.python, "-m", "pip", "install", "--quiet", *wanted], check=True)

    def run(self, program: str, argument: object) -> Any:
        command = [self.python, PROGRAMS / f"{program}.py", json.dumps(argument)]
        printed = subprocess.run(command, env=os.environ | SETTINGS, stdout=subprocess.PIPE, check=True).stdout
        return json.loads(printed.splitlines()[-1])

    def serve(self, program: str, argument: object) -> AbstractContextManager[Callable[[], float]]:
        return serve([self.python, PROGRAMS / f"{program}.py", json.dumps(argument)], SETTINGS)


@contextmanager
def serve(command: Sequence[str | Path], variables: Mapping[str, str]) -> Iterator[Callable[[], float]]:
    """For a program that answers each line of its input with `rate NUMBER`, and otherwise sleeps."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=os.environ | variables, stdin=pipe, stdout=pipe, text=True) as process:

        def ask() -> float:
            print(file=process.stdin, flush=True)
            for line in process.stdout or ():
                if line.startswith("rate "):
                    return float(line.split()[1])
            sys.exit(f"{command} failed")

        yield ask
