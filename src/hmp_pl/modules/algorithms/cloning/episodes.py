"""Reads a file of `hmp-pl eval --save-episodes`."""

import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from hmp_pl.envs.episode_files import FORMAT, FORMAT_VERSION, MAX_BYTES
from hmp_pl.envs.legal import first_illegal
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.errors import UserError


def read_episodes(path: Path, spec: TeamSpec) -> tuple[Observation[Array], dict[str, Array]]:
    """The observations, and `actions`, `rewards` and `ends`. Refuses those of a team of another shape."""
    try:
        arrays = _arrays(path)
    except OSError as error:
        raise UserError(f"algo.episodes: cannot read '{path}' ({error.strerror})") from None
    except UserError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise UserError(f"algo.episodes: '{path}' is damaged, or is no file of hmp-pl eval --save-episodes") from None
    one = spec.blank(1, grid_type=np.uint8 if "grid" in arrays and arrays["grid"].dtype == np.uint8 else np.float32)
    seen = one.blocks | ({"waiting": one.alive} if "waiting" in arrays else {})
    actions = np.zeros((1, spec.num_agents, len(spec.heads)), spec.action_dtype)
    played = {
        "actions": actions,
        "rewards": one.alive.astype(np.float32),
        "terminated": one.alive,
        "truncated": one.alive,
    }
    steps = max(1, len(np.atleast_1d(arrays["actions"])))
    for name, like in (seen | played).items():
        shape, found = (steps, *like.shape[1:]), arrays.get(name)
        if found is None or (found.shape, found.dtype) != (shape, like.dtype):
            got = "none" if found is None else f"{found.dtype} {list(found.shape)}"
            raise UserError(
                f"algo.episodes: '{path}' does not fit this team, whose '{name}' are {like.dtype} {list(shape)}; "
                f"it has {got}. Choose the env= and side= that it was saved with"
            )
    observation = Observation(**{name: arrays[name] for name in seen})
    if observation.views.max(initial=-1) >= spec.num_rows:
        raise UserError(f"algo.episodes: in '{path}', 'views' names rows that 'entities' lacks")
    if wrong := first_illegal(arrays["actions"], observation, spec):
        raise UserError(f"algo.episodes: in '{path}', agent {wrong[0]} takes {wrong[1]}")
    return observation, {
        "actions": np.where(observation.to_act[..., None], arrays["actions"], 0),
        "rewards": arrays["rewards"],
        "ends": arrays["terminated"] | arrays["truncated"],
    }


def _arrays(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        # Beside the steps, a file has a little about each episode.
        if sum(entry.file_size for entry in archive.infolist()) > 1.1 * MAX_BYTES:
            raise UserError(f"algo.episodes: '{path}' is over the limit of {MAX_BYTES / 2**30:g} GiB, uncompressed")
    with np.load(path, allow_pickle=False) as saved:
        about = json.loads(saved["about"].item())
        if about["format"] != FORMAT or "actions" not in saved:
            raise KeyError(FORMAT)
        if about["format_version"] > FORMAT_VERSION:
            raise UserError(f"algo.episodes: '{path}' was written by a later release; upgrade hmp_pl")
        return {name: np.asarray(array) for name, array in saved.items()}
