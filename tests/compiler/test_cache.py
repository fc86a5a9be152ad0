"""Compiled code is kept, shared between processes, and never out of date. The kernel here is tiny, and so quick."""

import os
import subprocess
import sys

import pytest

FILES = {
    "numbers_of_mine.py": "FIRST = 1\nBY_MODULE = 1\n",
    "helper.py": "def second() -> int:\n    return 1\n",
    "program.py": """
import enum, sys
import numbers_of_mine
from helper import second
from numbers_of_mine import FIRST
from hmp_pl.compiler.language import Array, Record
from hmp_pl.compiler.memory import Records, open_device

class Digit(enum.IntEnum):
    FOURTH = 1

class Answer(Record):
    unused: int
    digits: int

def kernel(index: int, answers: Array[Answer]) -> None:
    answers[index].digits = 1000 * FIRST + 100 * second() + 10 * numbers_of_mine.BY_MODULE + Digit.FOURTH

answers = Records(device := open_device("cpu"), Answer, 1)
device.launch(kernel, 1, answers)
print(answers["digits"][0], "numba" in sys.modules)
""",
}


def start(folder, cache="cache"):
    env = os.environ | {"HMP_PL_CACHE_DIR": str(folder / cache), "PYTHONDONTWRITEBYTECODE": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, folder / "program.py"], env=env, text=True, **pipes)


def run(folder):
    """The answer, whether Numba was loaded, and whether the run said that it was compiling."""
    output, errors = start(folder).communicate()
    return *output.split(), "Compiling" in errors


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_only_the_first_run_compiles_and_it_says_so(folder):
    assert [run(folder), run(folder)] == [("1111", "True", True), ("1111", "False", False)]


def test_an_edit_to_any_file_counts_on_the_next_run(folder):
    run(folder)
    for name, old, new, expected in [
        ("numbers_of_mine.py", "FIRST = 1", "FIRST = 2", "2111"),
        ("helper.py", "return 1", "return 2", "2211"),
        ("numbers_of_mine.py", "BY_MODULE = 1", "BY_MODULE = 2", "2221"),
        ("program.py", "FOURTH = 1", "FOURTH = 2", "2222"),
        ("program.py", "    unused: int\n", "", "2222"),  # which moves the answer
    ]:
        file = folder / name
        file.write_text(file.read_text().replace(old, new))
        os.utime(file, (1e9, 1e9))

        assert run(folder) == (expected, "True", True), old


def test_of_jobs_that_start_together_one_compiles(folder):
    outputs = [job.communicate()[0].split() for job in [start(folder) for _ in range(4)]]

    assert sorted(outputs) == [["1111", "False"]] * 3 + [["1111", "True"]]


def test_a_damaged_file_is_made_again(folder):
    run(folder)
    for file in (folder / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:-40] + bytes(40))

    assert run(folder) == ("1111", "True", True)


def test_a_folder_that_cannot_be_made_is_named_and_the_run_goes_on(folder):
    output, errors = start(folder, cache="helper.py/cache").communicate()

    assert output.split() == ["1111", "True"]
    assert errors.count("helper.py/cache' cannot be used: Not a directory") == 1
