"""Finds and runs a config file."""

import importlib.resources
import inspect
import pathlib
import re
import runpy
import traceback

from ml_collections import ConfigDict

from phrasecap_jax import files
from phrasecap_jax.config.defaults import default_config
from phrasecap_jax.config.fields import flatten, overridden
from phrasecap_jax.errors import UserError
from phrasecap_jax.models.options import SCORERS
from phrasecap_jax.vision.encoders import ENCODERS

_WITH_RECIPE = re.compile(r"(?P<file>.{2,}):(?P<recipe>[^:/\\]+)")  # one letter before a colon is a drive


def load_config(name: str) -> ConfigDict:
    """From `FILE.py[:RECIPE]`, or `NAME[:RECIPE]` for a config that comes with the package."""
    match = _WITH_RECIPE.fullmatch(name)
    file, recipe = (match["file"], [match["recipe"]]) if match else (name, [])
    path = _find(file)
    try:
        get_config = runpy.run_path(str(path)).get("get_config")
        if get_config is None:
            raise UserError(f"{path} defines no get_config().")
        if recipe and not inspect.signature(get_config).parameters:
            raise UserError(f"get_config() in {path} takes no recipe, so :{recipe[0]} cannot apply.")
        config = get_config(*recipe)
    except UserError:
        raise
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise UserError(f"{where}: {type(error).__name__}: {error}") from error
    if not isinstance(config, ConfigDict):
        raise UserError(f"get_config() in {path} must return the ConfigDict that default_config() made.")
    _refuse_misspelt_fields(config)
    return config


def _find(file: str) -> pathlib.Path:
    path = files.expanded(file)
    if path.suffix == ".py":
        if not path.is_file():
            raise UserError(f"--config names {path}, which does not exist.")
        return path
    shipped = pathlib.Path(str(importlib.resources.files("phrasecap_jax.configs")))
    names = sorted(config.stem for config in shipped.glob("[a-z]*.py"))
    if file not in names:
        raise UserError(f"--config is {file!r}; give a .py file or one of: {', '.join(names)}.")
    return shipped / f"{file}.py"


def _refuse_misspelt_fields(config: ConfigDict) -> None:
    """Only a file that brings its own scorer or encoder has a use for fields that we do not know."""
    defaults = default_config("")
    own_code = {
        "model": not isinstance(SCORERS.get(config.model.scorer, ""), str),
        "features": not isinstance(ENCODERS.get(config.features.encoder, ""), str),
    }
    fields = flatten(config)
    del fields["recipe"]
    overridden(
        defaults, {name: value for name, value in fields.items() if not own_code.get(name.partition(".")[0])}
    )
