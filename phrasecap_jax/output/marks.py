"""Tells the model's own captions from a person's. Unlike training, it counts a changed capital or comma."""

import functools
import pathlib
import unicodedata

from phrasecap_jax import cache
from phrasecap_jax.data import own_output


def exact_mark(caption: str) -> str:
    """The mark that training reads, and then one of the very text."""
    text = " ".join(unicodedata.normalize("NFC", caption).lstrip("'").split())
    return own_output.mark(caption) + cache.digest(text.encode(errors="replace"))[:4]


class ExactLedger:
    """The marks of one folder's files that have no room for them. It is read only if it is asked."""

    def __init__(self, folder: pathlib.Path) -> None:
        self._folder = folder

    @functools.cached_property
    def _saved(self) -> own_output.Ledger:
        return own_output.Ledger(self._folder)

    def holds(self, name: str, caption: str) -> bool:
        return self._saved.author(name, exact_mark(caption)) is own_output.Author.MODEL

    def knows(self, name: str) -> bool:
        """Whether the model has written any caption for it."""
        return name in self._saved

    def add(self, name: str, caption: str) -> None:
        """Call it before the caption is written, so that a kill leaves none unmarked."""
        if "_saved" not in vars(self) or not self.holds(name, caption):
            own_output.add_to_ledger(self._folder, [(name, caption), (name, exact_mark(caption))])

    def reload(self) -> None:
        """Until then, what has been added since the first question goes unseen."""
        vars(self).pop("_saved", None)
