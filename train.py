"""Train a team: python train.py env=uhmap_adversial algo=hete_league"""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    if (spec := find_spec("hmp_pl")) is None:
        sys.exit(
            f"hmp_pl is not installed for {sys.executable}. `make train` installs it into .venv and trains; after "
            "that, `source .venv/bin/activate`.\nFor an environment of your own: pip install -c constraints.txt -e ."
        )
    # The package checks this for every script, but the one that is installed may be too old to do so.
    source = Path(__file__).resolve().parent / "src"
    if source.is_dir() and (found := Path(str(spec.origin)).resolve().parent) != (source / "hmp_pl").resolve():
        sys.exit(
            f"error: {__file__} would run the code and configs of {found}. Install its checkout with "
            f"`pip install -e`, best in an environment of its own, or run: "
            f"export PYTHONPATH={shlex.quote(str(source))}"
        )
    from hmp_pl.commands.main import train

    train()
