"""A config as flat `section.field` names: to override, compare, hash and store it."""

import ast
import copy
import difflib
import re
from collections.abc import Callable, Mapping
from typing import Any

from ml_collections import ConfigDict

from phrasecap_jax import cache, files
from phrasecap_jax.config.defaults import default_config
from phrasecap_jax.data.readers import listed_paths
from phrasecap_jax.errors import UserError

PATHS = (
    "data.path",
    "data.images",
    "data.download_dir",
    "features.path",
    "features.ids_path",
    "features.weights",
    "word_vectors.path",
    "word_vectors.corpus",
)
_TRAINING_SECTIONS = ("seed", "features", "phrases", "word_vectors", "model", "train")
_COUNT_AS_DATA = (*PATHS, "phrases.allowed_names")
_CHANGE_NO_RESULT = ("train.save_seconds", "train.resident_gigabytes")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_PARSERS: dict[type, Callable[[str], Any]] = {bool: lambda text: _TRUTH[text.lower()], int: int, float: float}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", tuple: "a tuple"}


def flatten(config: ConfigDict | Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in config.items():
        if isinstance(value, ConfigDict | Mapping):
            fields |= flatten(value, f"{prefix}{name}.")
        else:
            fields[prefix + name] = _with_tuples(value)
    return fields


def training_settings(config: ConfigDict) -> dict[str, Any]:
    """What a model depends on besides its data. Files count by their content, which is part of the data."""
    return {
        name: value
        for name, value in flatten(config).items()
        if name.partition(".")[0] in _TRAINING_SECTIONS and name not in _COUNT_AS_DATA + _CHANGE_NO_RESULT
    }


def overridden(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    """A copy with these fields changed. A value given as text is read as its field's type."""
    config, fields = copy.deepcopy(config), flatten(config)
    for name, value in overrides.items():
        if name == "recipe":
            raise UserError("recipe is only a label. Choose a recipe with --config=NAME:RECIPE.")
        if name not in fields:
            similar = [field for field in fields if field.endswith(f".{name.rpartition('.')[2]}")]
            similar = similar or difflib.get_close_matches(name, fields, n=1)
            hint = f"Did you mean {similar[0]}?" if similar else "The config job lists them all."
            raise UserError(f"Unknown config field {name}. {hint}")
        config.update_from_flattened_dict({name: _as_type(type(fields[name]), name, value)})
    return config


def with_absolute_paths(config: ConfigDict) -> ConfigDict:
    """So that a workdir finds its data again from any folder."""
    fields = flatten(config)
    paths = {name: [files.expanded(fields[name])] for name in PATHS if fields[name]}
    if config.data.name == "custom":
        paths["data.path"] = listed_paths(config.data.path)
    return overridden(config, {name: ",".join(str(p.resolve()) for p in paths[name]) for name in paths})


def from_json(stored: Mapping[str, Any]) -> ConfigDict:
    """JSON loses tuples and may lack newer fields, so it is laid over the defaults."""
    fields = flatten(default_config("")) | flatten(stored)
    nested: dict[str, Any] = {}
    for name, value in fields.items():
        *sections, field = name.split(".")
        section = nested
        for part in sections:
            section = section.setdefault(part, {})
        section[field] = value
    return ConfigDict(nested)


def folder_name(settings: Mapping[str, Any]) -> str:
    """Readable where the values allow it, and different for different settings on any file system."""
    name = ",".join(f"{field}={value}" for field, value in settings.items())
    safe = re.sub(r"[^a-z0-9_.,=+-]+", "_", name.lower())[:100]
    is_exact = safe == name.replace("True", "true").replace("False", "false")
    return safe if is_exact else f"{safe}-{cache.key(name)[:8]}"


def _as_type(kind: type, name: str, value: Any) -> Any:
    given = value
    try:
        if isinstance(value, str) and kind is not str:
            value = _PARSERS.get(kind, ast.literal_eval)(value)
        value = float(value) if kind is float and type(value) is int else _with_tuples(value)
        if type(value) is kind or kind is type(None):
            return value
    except (KeyError, ValueError, SyntaxError, TypeError):
        pass
    raise UserError(f"{name} is {given!r}; it must be {_KINDS.get(kind, kind.__name__)}.")


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list | tuple) else value
