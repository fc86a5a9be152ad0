"""What code and packages a run was made with."""

import functools
import platform
import subprocess
import sys
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import hmp_pl

_PACKAGE = Path(hmp_pl.__file__).parent


def _git(*arguments: str) -> bytes | None:
    try:
        return subprocess.run(["git", *arguments], cwd=_PACKAGE, capture_output=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None


@functools.cache
def _packages() -> dict[str, str]:
    # `name` and `version` would each parse the whole file again, which adds up to a second.
    files = (package.metadata for package in metadata.distributions())
    return dict(sorted((str(file["Name"]), str(file["Version"])) for file in files))


def describe_launch() -> tuple[dict[str, Any], bytes]:
    """A record of this launch, and the uncommitted changes to the code."""
    # An installed copy may lie inside somebody else's repository, whose commit says nothing about ours.
    in_checkout = _git("ls-files", "--error-unmatch", "__init__.py") is not None
    commit = _git("rev-parse", "HEAD") if in_checkout else None
    record = {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "arguments": sys.argv[1:],
        "hmp_pl": hmp_pl.__version__,
        "git_commit": commit.decode().strip() if commit else None,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": _packages(),
    }
    return record, (commit and _git("diff", "--no-ext-diff", "--no-color", "HEAD")) or b""
