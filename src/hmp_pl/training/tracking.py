"""The W&B run. It never prompts, and is offline unless a key is configured."""

import netrc
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from pytorch_lightning.loggers import WandbLogger

from hmp_pl.config import Config
from hmp_pl.errors import UserError

_CONNECT_SECONDS = 30


def _has_key() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlparse(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    try:
        return host in netrc.netrc(os.environ.get("NETRC")).hosts
    except (OSError, netrc.NetrcParseError):
        return False


def new_run_id() -> str:
    """Inside a W&B sweep the agent has chosen it already."""
    return (os.environ.get("WANDB_SWEEP_ID") and os.environ.get("WANDB_RUN_ID")) or secrets.token_hex(4)


def choose_mode(config: Config) -> str:
    mode: str = config.logger.mode
    if mode == "auto":
        asked = {"offline": "offline", "dryrun": "offline", "disabled": "disabled"}.get(
            os.environ.get("WANDB_MODE", "")
        )
        return asked or ("online" if _has_key() else "offline")
    if mode == "online" and not _has_key():
        raise UserError("logger.mode=online needs a W&B key; run `wandb login` or set WANDB_API_KEY")
    return mode


@contextmanager
def tracking(config: Config, folder: Path, run_id: str) -> Iterator[WandbLogger | None]:
    """Finishes the run on the way out; otherwise the next job of a sweep would log into it."""
    mode = choose_mode(config)
    if mode == "disabled":
        yield None
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    def start(mode: Any) -> Any:
        settings = config.logger
        return wandb.init(
            id=run_id,
            resume="allow" if mode == "online" else None,
            mode=mode,
            dir=folder.resolve(),
            project=settings.project,
            entity=settings.entity,
            group=settings.group,
            name=settings.name or f"{config.env.name}-{config.algo.name}-seed{config.seed}",
            tags=settings.tags,
            config=config.model_dump(mode="json"),
            settings=wandb.Settings(console="off", silent=True, init_timeout=_CONNECT_SECONDS),
        )

    try:
        run = start(mode)
    except wandb.errors.Error as error:
        if config.logger.mode != "auto" or mode != "online":
            raise UserError(f"W&B could not start: {error}; logger=none trains without it") from None
        print(f"W&B cannot be reached ({error}).", file=sys.stderr)
        run = start(mode := "offline")
    print(
        f"W&B: {run.url}" if mode == "online" else "W&B is offline; `wandb sync` uploads the run later.",
        file=sys.stderr,
    )
    run.define_metric("env_steps")
    run.define_metric("*", step_metric="env_steps")
    exit_code = 1
    try:
        yield WandbLogger(experiment=run, save_dir=folder)
        exit_code = 0
    finally:
        run.finish(exit_code=exit_code)
