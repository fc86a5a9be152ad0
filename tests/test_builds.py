"""Compiled code never runs stale. The checkout here has our setup.py and our check, and one tiny extension."""

import os
import shutil
import subprocess
import sys

import pytest

from hmp_pl.system import builds
from tests.helpers import ROOT

# Each kind of file gives one digit of the answer.
SOURCES = {
    "part/_tiny.pyx": (
        'from hmp_pl._outer cimport (\n    from_pxd\n)\ninclude "rules/rule.pxi"\n'
        "answer = f'{1}{from_pxi}{from_pxd()}{FROM_H}{from_c()}'\n"
    ),
    "part/rules/rule.pxi": 'cdef extern from "rules/outer.h":\n    int FROM_H\n    int from_c()\nfrom_pxi = 1\n',
    "_outer.pxd": "from hmp_pl._inner cimport inner\ncdef inline int from_pxd():\n    return inner()\n",
    "_inner.pxd": "cdef inline int inner():\n    return 1\n",
    "part/rules/outer.h": '#include "inner.h"\nint from_c(void);\n',
    "part/rules/inner.h": "#define FROM_H 1\n",
    "part/helper.c": "int from_c(void) { return 1; }\n",
    "part/__init__.py": "",
    "system/__init__.py": "",
}
EDITABLE = ["part/_tiny.pyx", "part/rules/rule.pxi", "_inner.pxd", "part/rules/inner.h", "part/helper.c"]


def shell(command, checkout):
    env = os.environ | {"PYTHONPATH": str(checkout / "src"), "CFLAGS": "-O0"}
    return subprocess.run(command, shell=isinstance(command, str), env=env, capture_output=True, text=True)


def answer(checkout):
    return shell([sys.executable, "-c", "from hmp_pl.part._tiny import answer; print(answer, end='')"], checkout)


def refusal(checkout):
    done = answer(checkout)
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    return line


def do_as_told(checkout):
    done = shell(refusal(checkout).partition("Run: ")[2], checkout)
    assert done.returncode == 0, done.stderr


def edit(file):
    """And back-date it, as putting back an older copy would."""
    file.write_text(file.read_text().replace("1", "2"))
    os.utime(file, (1e9, 1e9))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("builds") / "a checkout"
    package = checkout / "src" / "hmp_pl"
    (checkout / "conf").mkdir(parents=True)
    for name, text in SOURCES.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
    for name in ("setup.py", "src/hmp_pl/__init__.py", "src/hmp_pl/system/builds.py", "src/hmp_pl/system/checkouts.py"):
        shutil.copy(ROOT / name, checkout / name)
    assert "_tiny.pyx has not been compiled" in refusal(checkout)
    do_as_told(checkout)
    return checkout


@pytest.fixture
def checkout(built, tmp_path):
    return shutil.copytree(built, tmp_path / "a copy")


def test_new_times_and_line_ends_are_no_edit(checkout):
    for name in SOURCES:
        file = checkout / "src" / "hmp_pl" / name
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))

    assert answer(checkout).stdout == "11111"


@pytest.mark.parametrize("name", EDITABLE)
def test_an_edit_stops_the_import_until_the_command_given_has_built_it(checkout, name):
    edit(file := checkout / "src" / "hmp_pl" / name)

    assert f"{file} has changed" in refusal(checkout)
    do_as_told(checkout)
    assert answer(checkout).stdout == "".join("2" if other == name else "1" for other in EDITABLE)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda part: (part / "more.c").write_text(""), "more.c"),
        (lambda part: (part / "rules" / "inner.h").unlink(), "inner.h"),
        (lambda part: builds.binary_of(part / "_tiny.pyx").write_bytes(b"built with no record"), "_tiny.pyx"),
        (lambda part: builds.binary_of(part / "_tiny.pyx").write_bytes(b""), "_tiny.pyx"),
    ],
)
def test_new_files_lost_files_and_unknown_binaries_stop_it_too(checkout, change, named):
    change(checkout / "src" / "hmp_pl" / "part")

    assert named in refusal(checkout).partition("Run: ")[0]


def test_what_is_current_is_not_built_again(checkout):
    shutil.rmtree(checkout / "build")

    subprocess.run(
        [sys.executable, "setup.py", "-q", "build_ext", "--inplace"],
        cwd=checkout,
        env=os.environ | {"CFLAGS": "-O0"},
        check=True,
    )

    assert not (checkout / "build").exists()


def test_an_installation_without_sources_is_not_checked(checkout):
    for name in SOURCES.keys() - {"part/__init__.py", "system/__init__.py"}:
        (checkout / "src" / "hmp_pl" / name).unlink()

    assert answer(checkout).stdout == "11111"


@pytest.mark.parametrize("arguments", [["-c", "import hmp_pl.api"], ["-m", "hmp_pl.commands.main"]])
def test_the_real_package_is_checked(arguments, tmp_path):
    package = shutil.copytree(builds.PACKAGE, tmp_path / "src" / "hmp_pl", ignore=shutil.ignore_patterns("viewer"))
    edit(package / "envs/realm/rules.pxi")

    done = shell([sys.executable, *arguments], tmp_path)

    (line,) = done.stderr.splitlines()
    assert (done.returncode, "rules.pxi has changed" in line) == (1, True)


def test_every_compiled_file_of_ours_is_in_a_record():
    recorded = {
        name for pyx in builds.PACKAGE.rglob("*.pyx") for name in builds.read_record(builds.binary_of(pyx))["files"]
    }
    files = [file for file in builds.PACKAGE.rglob("*") if file.suffix in (".pyx", ".pxi", ".pxd", ".h", ".c")]

    assert recorded == set(map(builds.name_of, files))
