"""What the command line asked of a job, and the config and workdir that follow from it."""

from __future__ import annotations

import dataclasses
import pathlib
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from phrasecap_jax.errors import UserError

if TYPE_CHECKING:
    from ml_collections import ConfigDict

    from phrasecap_jax.workdir import Workdir

_DATA = ("data.", "features.path", "features.ids_path")
# What may change when a trained model is used. The weights are pinned by hash, so they may only move.
_AFTER_TRAINING = (*_DATA, "decoder.", "eval.", "features.weights")


@dataclasses.dataclass(frozen=True)
class Request:
    flags: Any
    overrides: Mapping[str, str]  # from --config.FIELD=VALUE
    arguments: Sequence[str]

    def config(self) -> ConfigDict:
        from phrasecap_jax.config import checks, fields, loading

        if not self.flags.config:
            raise UserError("Name a config, such as --config=configs/demo.py. See --help.")
        config = fields.with_absolute_paths(
            fields.overridden(loading.load_config(self.flags.config), self.overrides)
        )
        checks.check(config)
        return config

    def workdir(self, config: ConfigDict | None = None, suffix: str = "") -> Workdir:
        from phrasecap_jax.config.loading import load_config
        from phrasecap_jax.workdir import Workdir

        if self.flags.workdir:
            return Workdir(pathlib.Path(self.flags.workdir).expanduser())
        if not self.flags.config:
            raise UserError("Name the model's folder with --workdir.")
        config = config or load_config(self.flags.config)
        name = self.overrides.get("data.name", config.data.name)
        return Workdir(pathlib.Path("workdirs", f"{name}-{config.recipe}{suffix}"))

    def config_of(self, workdir: Workdir) -> tuple[ConfigDict, dict[str, Any]]:
        """A workdir's config with this command's changes, and those changes. A --config brings only its data."""
        from phrasecap_jax.config import checks, default_config, fields, loading
        from phrasecap_jax.pipeline.records import saved_config

        trained = saved_config(workdir)
        saved, wanted = fields.flatten(trained), dict[str, Any]()
        if self.flags.config:
            given = fields.flatten(loading.load_config(self.flags.config))
            data = {name: value for name, value in given.items() if name.startswith(_DATA)}
            unset = fields.flatten(default_config(""))
            if any(value not in (saved.get(name), unset.get(name)) for name, value in data.items()):
                wanted = data
        config = fields.with_absolute_paths(fields.overridden(trained, wanted | dict(self.overrides)))
        changes = {name: value for name, value in fields.flatten(config).items() if value != saved[name]}
        for name in changes:
            if not name.startswith(_AFTER_TRAINING):
                raise UserError(
                    f"The model was trained with {name}={saved[name]!r}, which cannot change now."
                )
        checks.check(config, for_training=False)
        return config, changes

    def shard(self) -> slice:
        """Shard N is shard 0, so that job arrays may count from either."""
        match = re.fullmatch(r"(\d+)/([1-9]\d*)", self.flags.shard or "1/1")
        if not match or int(match[1]) > int(match[2]):
            raise UserError(f"--shard is {self.flags.shard!r}; it must be K/N, with K from 1 to N.")
        return slice((int(match[1]) - 1) % int(match[2]), None, int(match[2]))
