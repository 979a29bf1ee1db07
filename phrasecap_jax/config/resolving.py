"""A config with a user's changes, checked: for training, or for using a trained model."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

from phrasecap_jax.config import checks, fields
from phrasecap_jax.errors import UserError
from phrasecap_jax.workdir import Workdir

log = logging.getLogger(__name__)

DATA = ("data.", "features.path", "features.ids_path")
# What may change when a trained model is used. The weights are pinned by hash, so they may only move.
_AFTER_TRAINING = (*DATA, "decoder.", "eval.", "features.weights")
_OF_A_SHEET = ("file_column", "caption_column", "split_column", "images", "encoding")


def for_training(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    config = _changed(config, overrides)
    checks.check(config)
    return config


def recall_how_to_read(config: ConfigDict, workdir: Workdir, overrides: Mapping[str, Any]) -> None:
    """While the first sheet is the same one, the settings that say how to read it need not be repeated."""
    if config.data.name != "custom" or not workdir.exists:
        return
    saved = workdir.record()["config"]["data"]
    if saved["path"].partition(",")[0] == config.data.path.partition(",")[0]:
        for name in _OF_A_SHEET:
            if saved.get(name) and not config.data[name] and f"data.{name}" not in overrides:
                config.data[name] = saved[name]
                log.info("As before, data.%s is %r.", name, saved[name])


def after_training(trained: ConfigDict, overrides: Mapping[str, Any]) -> tuple[ConfigDict, dict[str, Any]]:
    """Also gives the fields that now differ."""
    saved, config = fields.flatten(trained), _changed(trained, overrides)
    changes = {name: value for name, value in fields.flatten(config).items() if value != saved[name]}
    for name in changes:
        if not name.startswith(_AFTER_TRAINING):
            raise UserError(f"The model was trained with {name}={saved[name]!r}, which cannot change now.")
    checks.check(config, for_training=False)
    return config, changes


def _changed(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    plain = {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in overrides.items()}
    return fields.with_absolute_paths(fields.overridden(config, plain))
