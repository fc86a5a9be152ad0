"""Imported by each process of the suite, which composes a config in most of its tests.

Only those steps of Hydra's are remembered whose inputs no test can change. Our own code runs for each config.
"""

import functools
import os
import pickle
import runpy
import sys
from pathlib import Path

import hydra
from hydra._internal import defaults_list
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf, _utils, base

_STARTUP = Path(__file__).with_name("startup")
_SHIPPED = str(Path(__file__).parents[1] / "conf"), str(Path(hydra.__file__).with_name("conf"))

if str(_STARTUP) not in sys.path:
    runpy.run_path(str(_STARTUP / "sitecustomize.py"))
    sys.path.append(str(_STARTUP))  # our workers and ranks take their path from ours
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(_STARTUP)]))


def _remembering(function, key_of):
    """Each call gets a copy of its own. One whose key is None is not remembered."""
    results = {}

    def remembered(*arguments, **named):
        if (key := key_of(*arguments, **named)) is None:
            return function(*arguments, **named)
        if key not in results:
            results[key] = pickle.dumps(function(*arguments, **named))
        return pickle.loads(results[key])

    return remembered


def _shipped_file(file):
    return name if (name := str(getattr(file, "name", ""))).startswith(_SHIPPED) else None


def _hydras_own(store, config_path):
    return config_path if config_path == "hydra/config.yaml" else None


def _plain_override(parser, text, rule):
    """A function such as `shuffle` may give another value each time."""
    return None if "(" in text else (text, rule)


def _shipped_choices(loader, defaults, repo):
    """A user's file or a plugin's preset may hold other values under the same name."""
    for path in (default.config_path for default in defaults):
        is_packaged = repo.load_config(path).path in ("pkg://hmp_pl.conf", "pkg://hydra.conf")
        if not (path.startswith("hydra/") if repo.get_schema_source().is_config(path) else is_packaged):
            return None
    return tuple((one.config_path, one.package, repo.load_config(one.config_path).path) for one in defaults)


def _choices_if_interpolated(overrides, defaults, self_added):
    """Hydra builds them for each file, and reads them only for an entry such as `${env}`."""
    is_read = any(default.is_interpolation() for default in defaults)
    return _interpolation_map(overrides, defaults, self_added) if is_read else None


_interpolation_map = defaults_list._create_interpolation_map
defaults_list._create_interpolation_map = _choices_if_interpolated
ConfigStore.__deepcopy__ = lambda store, memo: store  # each composition would copy it, and none writes to it
base.parse = _utils.parse = functools.cache(base.parse)
OmegaConf.load = staticmethod(_remembering(OmegaConf.load, _shipped_file))
ConfigStore.load = _remembering(ConfigStore.load, _hydras_own)
OverridesParser.parse_rule = _remembering(OverridesParser.parse_rule, _plain_override)
ConfigLoaderImpl._compose_config_from_defaults_list = _remembering(
    ConfigLoaderImpl._compose_config_from_defaults_list, _shipped_choices
)
