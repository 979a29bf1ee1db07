"""What the command line asked of a job, and the config, workdir and model that follow from it.

Imports wait until they are used, so that `--help` and `score` load none of this.
"""

from __future__ import annotations

import dataclasses
import os
import pathlib
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from phrasecap_jax.errors import UserError

if TYPE_CHECKING:
    from ml_collections import ConfigDict

    from phrasecap_jax.pipeline.model import Model
    from phrasecap_jax.workdir import Workdir


@dataclasses.dataclass(frozen=True)
class Request:
    flags: Any
    overrides: Mapping[str, str]  # from --config.FIELD=VALUE
    arguments: Sequence[str]

    def config(self) -> ConfigDict:
        from phrasecap_jax.config import loading, resolving

        if not self.flags.config:
            raise UserError("Name a config, such as --config=configs/demo.py. See --help.")
        return resolving.for_training(loading.load_config(self.flags.config), self.overrides)

    def workdir(self, config: ConfigDict | None = None, suffix: str = "") -> Workdir:
        from phrasecap_jax.config.loading import load_config
        from phrasecap_jax.files import expanded
        from phrasecap_jax.workdir import Workdir

        if self.flags.workdir:
            return Workdir(expanded(self.flags.workdir))
        if not self.flags.config:
            raise UserError("Name the model's folder with --workdir.")
        config = config or load_config(self.flags.config)
        name = self.overrides.get("data.name", config.data.name)
        return Workdir(pathlib.Path("workdirs", f"{name}-{config.recipe}{suffix}"))

    def config_of(self, workdir: Workdir) -> tuple[ConfigDict, dict[str, Any]]:
        """A workdir's config with this command's changes, and those changes. A --config brings only its data."""
        from phrasecap_jax.config import default_config, fields, loading, resolving
        from phrasecap_jax.pipeline.records import saved_config

        trained = saved_config(workdir)
        saved, wanted = fields.flatten(trained), dict[str, Any]()
        if self.flags.config:
            given = fields.flatten(loading.load_config(self.flags.config))
            data = {name: value for name, value in given.items() if name.startswith(resolving.DATA)}
            unset = fields.flatten(default_config(""))
            if any(value not in (saved.get(name), unset.get(name)) for name, value in data.items()):
                wanted = data
        return resolving.after_training(trained, wanted | dict(self.overrides))

    def model(self) -> Model:
        from phrasecap_jax.pipeline.model import Model

        workdir = self.workdir()
        return Model.load(workdir, self.flags.step, self.config_of(workdir)[0])

    def page(self) -> pathlib.Path | None:
        """Where --html goes, if that may be written."""
        from phrasecap_jax.files import expanded
        from phrasecap_jax.report.page import check_page_path

        if self.flags.html:
            check_page_path(path := expanded(self.flags.html))
            return path
        if self.flags.show_training_photos:
            raise UserError("--show_training_photos is for the page, so it needs --html=FILE.")
        return None

    def check_photos(self) -> None:
        """Before the model loads. A missing photo among others is left to be skipped."""
        from phrasecap_jax.data.photo_folders import photo_paths

        if (first := next(photo_paths(self.arguments), None)) is None:
            raise UserError("Name some photos, or a folder that holds some. See --help.")
        if not any(map(os.path.lexists, photo_paths(self.arguments))):
            raise UserError(f"There is no file or folder {first}.")

    def shard(self) -> slice:
        """Shard N is shard 0, so that job arrays may count from either."""
        match = re.fullmatch(r"(\d+)/([1-9]\d*)", self.flags.shard or "1/1")
        if not match or int(match[1]) > int(match[2]):
            raise UserError(f"--shard is {self.flags.shard!r}; it must be K/N, with K from 1 to N.")
        return slice((int(match[1]) - 1) % int(match[2]), None, int(match[2]))
