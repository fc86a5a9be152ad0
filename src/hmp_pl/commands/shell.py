"""Pieces of commands that we print for the user to paste."""

import os
import re
import shlex
import sys
from pathlib import Path


def hydra_quoted(text: str) -> str:
    if re.fullmatch(r"[A-Za-z/.][\w./-]*", text, re.ASCII) and text.lower() not in ("null", "true", "false"):
        return text
    escaped = re.sub(r'(\\*)("|$)', lambda found: found[1] * 2 + (found[2] and '\\"'), text)
    return f'"{escaped}"'


def search_path(*folders: Path) -> str:
    """The override that does what `--config-dir` does."""
    listed = ",".join(hydra_quoted(f"file://{folder.expanduser().absolute()}") for folder in folders)
    return f"hydra.searchpath=[{listed}]"


def program(command: str) -> str:
    """How to call `hmp-pl` from the user's shell, in which our virtual environment may not be active."""
    script = Path(sys.executable).with_name("hmp-pl")
    on_path = str(script.parent) in os.environ.get("PATH", "").split(os.pathsep)
    if on_path or not script.exists():
        return f"hmp-pl {command}"
    shown = script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script
    return f"{shlex.quote(str(shown))} {command}"
