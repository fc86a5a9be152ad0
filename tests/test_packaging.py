import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

from hmp_pl.system import builds
from tests.helpers import ROOT, rows, run, tiny


def test_a_wheel_built_from_the_source_archive_trains_outside_the_checkout(tmp_path):
    """Cython would take minutes over what the checkout has compiled already, so only one module goes in whole."""
    source, site = tmp_path / "source", tmp_path / "site"
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "outputs", "*.so", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=leftovers)
    emptied = [file for file in (source / "src").rglob("*.pyx") if file.name != "_cores.pyx"]
    for file in emptied:
        file.write_text("")
        if (declarations := file.with_suffix(".pxd")).exists():
            declarations.write_text("")

    built = run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist"],
        source,
        env=os.environ | {"CFLAGS": "-O0"},
    )

    assert built.returncode == 0, built.stdout[-3000:] + built.stderr
    with tarfile.open(next((tmp_path / "dist").glob("*.tar.gz"))) as archive:
        archived = {name.partition("/src/hmp_pl/")[2] for name in archive.getnames()}
    for pyx in builds.PACKAGE.rglob("*.pyx"):
        assert set(builds.read_record(builds.binary_of(pyx))["files"]) <= archived
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for folder, installed in [("conf", site / "hmp_pl" / "conf"), ("src/hmp_pl", site / "hmp_pl")]:
        for file in (source / folder).rglob("*"):
            if file.suffix in (".py", ".yaml", ".js", ".css", ".html", ".ckpt", ".json"):
                assert (installed / file.relative_to(source / folder)).exists(), f"{file} is not in the wheel"
    assert not list(site.rglob("*.pyx")), "the check for stale extensions would take the wheel for a checkout"
    for name in (file.relative_to(source / "src" / "hmp_pl") for file in emptied):
        stub = builds.binary_of(site / "hmp_pl" / name)
        assert stub, f"{name} has no binary in the wheel"
        shutil.copy(builds.binary_of(builds.PACKAGE / name), stub)
    # -S keeps the editable install out, so only the wheel can supply hmp_pl.
    program = [sys.executable, "-S", "-c", "from hmp_pl.commands.main import main; main()"]
    libraries = [folder for folder in sys.path if folder.endswith("-packages")]
    paths = {"PYTHONPATH": os.pathsep.join([str(site), *libraries])}
    done = run(
        [*program, "train", *tiny("max_updates=1", "run_dir=run", "logger=none")], tmp_path, env=os.environ | paths
    )
    assert done.returncode == 0, done.stderr
    assert len(rows(tmp_path / "run")) == 1


def test_train_py_says_how_to_install():
    done = subprocess.run([sys.executable, "-S", "-E", ROOT / "train.py"], capture_output=True, text=True)
    assert (done.returncode, "make train" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
