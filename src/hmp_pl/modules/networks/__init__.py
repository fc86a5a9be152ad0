"""Policies: an actor and a central critic."""

import inspect
from collections.abc import Callable

from hmp_pl.config.models import (
    BUILT_IN_MODELS,
    ConcentrationModelSettings,
    CustomModelSettings,
    DivisionTreeModelSettings,
    GeneralModelSettings,
    ModelSettings,
    PublishedModelSettings,
    RecurrentModelSettings,
    RelativeModelSettings,
)
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.modules.networks.general.concentration import ConcentrationNet
from hmp_pl.modules.networks.general.division_tree import DivisionTreeNet
from hmp_pl.modules.networks.general.network import GeneralNet
from hmp_pl.modules.networks.general.recurrent import RecurrentNet
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.modules.networks.published.network import HeteNet, SharedTrunkNet, require_entities_alone
from hmp_pl.modules.networks.relative.network import RelativeNet
from hmp_pl.schema.plugins import PLUGIN_HINT, require_free
from hmp_pl.schema.presets import preset_values
from hmp_pl.schema.settings import Settings

_CUSTOM: dict[str, Callable[..., Policy]] = {}
# A registered subclass of one of these is built as it is, with `model.options` over the values of its preset.
_PRESETS: dict[type, tuple[str, type[Settings]]] = {
    RelativeNet: ("relative", RelativeModelSettings),
    GeneralNet: ("general", GeneralModelSettings),
    RecurrentNet: ("recurrent", RecurrentModelSettings),
}


def register_model(name: str, build: Callable[..., Policy]) -> None:
    """Add a network. `build(spec, **options)` gets the team's spec and the config's `model.options`."""
    if name in BUILT_IN_MODELS:
        raise UserError(f"'{name}' is a built-in model; choose another name")
    require_free("model", name, _CUSTOM.get(name), build)
    _CUSTOM[name] = build


def plugin_models() -> list[str]:
    return list(_CUSTOM)


def build_network(model: ModelSettings, spec: TeamSpec, *, hyper_network: bool) -> Policy:
    match model:
        case RelativeModelSettings():
            return RelativeNet(spec, model, hyper_network=hyper_network)
        case PublishedModelSettings():
            require_entities_alone(spec)
            return HeteNet(spec, model) if hyper_network else SharedTrunkNet(spec, model)
        case GeneralModelSettings():
            return GeneralNet(spec, model, hyper_network=hyper_network)
        case ConcentrationModelSettings():
            return ConcentrationNet(spec, model, hyper_network=hyper_network)
        case DivisionTreeModelSettings():
            return DivisionTreeNet(spec, model, hyper_network=hyper_network)
        case RecurrentModelSettings():
            return RecurrentNet(spec, model, hyper_network=hyper_network)
        case CustomModelSettings():
            return _build_custom(model, spec, hyper_network=hyper_network)


def _build_custom(model: CustomModelSettings, spec: TeamSpec, *, hyper_network: bool) -> Policy:
    if model.name not in _CUSTOM:
        raise UserError(f"{unknown_name('model', model.name, [*BUILT_IN_MODELS, *_CUSTOM])}. {PLUGIN_HINT}")
    build = _CUSTOM[model.name]
    preset = next((_PRESETS[base] for base in getattr(build, "__mro__", ()) if base in _PRESETS), None)
    if preset and "hyper_network" in inspect.signature(build).parameters:
        name, settings = preset
        try:
            own = settings.parse(preset_values("model", name) | model.options)
        except UserError as error:
            raise UserError(f"model.options do not suit '{model.name}', a kind of model={name}: {error}") from None
        return build(spec, own, hyper_network=hyper_network)
    try:
        inspect.signature(build).bind(spec, **model.options)
    except TypeError as error:
        raise UserError(f"model.options do not suit the model '{model.name}': {error}") from None
    policy = build(spec, **model.options)
    if not isinstance(policy, Policy) or not hasattr(policy, "actor"):
        raise UserError(f"the model '{model.name}' must be a Policy with an actor; derive it from hmp_pl.api.Policy")
    return policy
