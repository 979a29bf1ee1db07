"""The pictures of one page, and the names that they go by there."""

import itertools
import logging
import pathlib
from collections.abc import Sequence

from phrasecap_jax.data.dataset import Photo
from phrasecap_jax.encoding.digests import digest_photos
from phrasecap_jax.encoding.thumbnails import jpegs
from phrasecap_jax.errors import UserError
from phrasecap_jax.pipeline.model import Model
from phrasecap_jax.pipeline.records import saved_config
from phrasecap_jax.pipeline.splits import read_data

log = logging.getLogger(__name__)

CARD_SIZE = 224
SUPPORT_SIZE = 112


class Pictures:
    """Each picture is kept once, however often it is shown."""

    def __init__(self) -> None:
        self.places: dict[bytes, int] = {}

    def of_photos(self, photos: Sequence[Photo]) -> list[int | None]:
        return self._add(jpegs(photos, digest_photos(photos, {}), CARD_SIZE))

    def of_training_photos(self, model: Model, ids: Sequence[str]) -> dict[str, int | None]:
        """Those that are still where the model found them, and are still the photos that it saw."""
        if not ids:
            return {}
        try:
            splits = read_data(saved_config(model.workdir)).splits
        except (UserError, OSError) as error:
            log.warning("The page names the training photos, but cannot show them. %s", error)
            return {}
        known = {str(example.id): example.photo for split in splits.values() for example in split}
        ids = [id_ for id_ in ids if id_ in known]
        digests = digest_photos(photos := [known[id_] for id_ in ids], {})
        if model.record["encoder"]:  # else the model's digests are of features
            seen = set(model.trained_on("digests"))
            digests = [digest if digest in seen else "" for digest in digests]
        return dict(zip(ids, self._add(jpegs(photos, digests, SUPPORT_SIZE)), strict=True))

    def _add(self, made: Sequence[bytes | None]) -> list[int | None]:
        return [self.places.setdefault(jpeg, len(self.places)) if jpeg else None for jpeg in made]


def short_names(names: Sequence[str]) -> list[str]:
    """Without the folders that all share. A path that would still lead from outside keeps only its file name."""
    paths = [pathlib.PureWindowsPath(name) for name in names]  # which reads both systems' separators
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    shared = len(list(itertools.takewhile(lambda folders: len(set(folders)) == 1, levels)))

    def short(path: pathlib.PurePath) -> str:
        own = path.parts[shared:]
        return path.name if (path.anchor and shared < 2) or ".." in own else "/".join(own)

    return list(map(short, paths))
