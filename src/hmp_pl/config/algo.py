"""The `algo` section of the config, and the registry of the algorithms that it can name."""

import importlib
import inspect
import json
import pkgutil
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny
from pydantic_core import to_jsonable_python

from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.plugins import PLUGIN_HINT, require_free
from hmp_pl.schema.settings import Number, Positive, Settings, Share, Tunable, field_of, flatten

_BUILT_IN = "hmp_pl.modules.algorithms"  # registers ours when it is imported, as a plugin does
# Stored runs may be of a plugin with one of these names, and they open only if it can still be registered.
_YIELDING = ("mat", "pqn", "masac", "maddpg", "bc")

Sharing = Literal["team", "type", "none"]


class AlgoSettings(Settings):
    """The keys that every algorithm has. Its own settings class derives from this one."""

    name: str  # in W&B and the reports
    kind: str = "ppo"  # the registered algorithm; runs from before there was a choice have none
    extends: str | None = None  # for a plugin, the option of the `algo` group whose values it starts from
    hyper_network: bool = False
    sharing: Sharing = "team"
    optimizer: Literal["adam", "muon", "rmsprop"] = "adam"
    muon_momentum: Annotated[Number, Field(ge=0, lt=1)] = 0.95
    muon_scale: Positive = 0.25  # the root mean square of its step, as a share of the rate
    learning_rate: Tunable[Positive] = 1e-3
    final_learning_rate_share: Tunable[Share] = 1.0
    max_grad_norm: Tunable[Positive] = 10.0

    @property
    def has_local_critic(self) -> bool:
        return False

    @property
    def squashes(self) -> bool:
        """Whether its actions are the tanh of the network's outputs."""
        return False

    @property
    def network_overrides(self) -> list[str]:
        """Those of this section that shape the network."""
        shared = [f"algo.hyper_network={str(self.hyper_network).lower()}", f"algo.sharing={self.sharing}"]
        return shared + ["algo.critic=local"] * self.has_local_critic

    @property
    def averaged_share(self) -> float:
        return 0.0

    def for_share(self, share: float) -> Self:
        """The settings of a learner that gets only this share of the worlds in each update."""
        return self

    def problem_with(self, env_steps_per_update: int) -> str | None:
        """Why updates of this size do not suit these settings, starting with the key."""
        return None


@dataclass(frozen=True)
class Algorithm:
    settings: type[AlgoSettings]
    source: type | str
    extends: str | None  # for one of ours, its plainest preset, which a subclass extends if the run's does not suit

    @property
    def learner(self) -> type:
        return pkgutil.resolve_name(self.source) if isinstance(self.source, str) else self.source

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.source, str) and self.source.startswith(_BUILT_IN)

    @property
    def base(self) -> str | None:
        """The nearest of our algorithms whose settings and learner a plugin derives from."""
        suited = {
            one.source: name
            for name, one in algorithms().items()
            if one.is_built_in and issubclass(self.settings, one.settings)
        }
        parents = [f"{cls.__module__}:{cls.__qualname__}" for cls in getattr(self.source, "__mro__", ())]
        return next((suited[source] for source in (*parents, *suited) if source in suited), None)

    @property
    def own_values(self) -> dict[str, Any]:
        """The defaults that a plugin's settings declare, beyond those of its base."""
        inherited = algorithms()[self.base].settings.__mro__ if self.base else ()
        declared = {
            key for cls in self.settings.__mro__ if cls not in inherited for key in inspect.get_annotations(cls)
        }
        return {
            key: "???" if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))
            for key, field in self.settings.model_fields.items()
            if key in declared
        }


_ALGORITHMS: dict[str, Algorithm] = {}


def algorithms() -> dict[str, Algorithm]:
    importlib.import_module(_BUILT_IN)
    return _ALGORITHMS


def register_algorithm(
    name: str, learner: type | str, settings: type[AlgoSettings] | None = None, *, extends: str | None = None
) -> None:
    """Add an algorithm, which `algo=NAME` then chooses. `learner` derives from `Learner`.

    `settings` is by default the learner's `Settings`. With it given, `learner` may be a `"module:Class"`, which is
    imported only once a job needs it. A subclass of one of our learners starts from the values of `algo=EXTENDS`, or by
    default from those of the algorithm that the run would have had without it.
    """
    if not re.fullmatch(r"[a-z]\w*", name):
        raise UserError(f"the algorithm name {name!r} should be lower-case letters, digits and underscores")
    if not isinstance(learner, str):
        if not (isinstance(learner, type) and hasattr(learner, "take_in") and hasattr(learner, "Settings")):
            raise UserError(f"the algorithm '{name}' should be a class derived from hmp_pl.api.Learner")
        if inspect.isabstract(learner):
            missing = " and ".join(f"{method}()" for method in sorted(vars(learner)["__abstractmethods__"]))
            raise UserError(f"the algorithm '{name}' lacks {missing}, which every Learner must define")
        settings = settings or learner.Settings
    if not (isinstance(settings, type) and issubclass(settings, AlgoSettings)):
        raise UserError(f"the settings of the algorithm '{name}' should derive from hmp_pl.api.AlgoSettings")
    holder = algorithms().get(name)
    if holder and holder.is_built_in and name in _YIELDING:
        holder = None
    require_free("algorithm", name, holder and holder.source, learner)
    _ALGORITHMS[name] = Algorithm(settings, learner, extends)


def describe_algorithm(algo: AlgoSettings) -> str:
    """Its name, and for a plugin the preset that it extends, with the keys that it adds or sets otherwise."""
    if not algo.extends:
        return algo.name
    own = flatten(algo.model_dump(mode="json", include=set(algorithms()[algo.kind].own_values)))
    listed = " ".join(f"algo.{key}={json.dumps(value)}" for key, value in own.items())
    return f"{algo.name}, which extends {algo.extends}{listed and ' with '}{listed}"


def _as_its_own_class(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    if (kind := str(field_of(values, "kind") or AlgoSettings.model_fields["kind"].default)) not in algorithms():
        raise ValueError(f"{unknown_name('algorithm', kind, algorithms())}. {PLUGIN_HINT}")
    return algorithms()[kind].settings.model_validate(values)


AnyAlgoSettings = Annotated[SerializeAsAny[AlgoSettings], BeforeValidator(_as_its_own_class)]
