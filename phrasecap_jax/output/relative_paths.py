"""A file of captions names each photo by its path from the file's own folder."""

import contextlib
import functools
import os
import pathlib

from phrasecap_jax.output.rows import escaped


class RelativePaths:
    """It works each folder out once, as a Path for each photo would double the time of writing."""

    def __init__(self, home: pathlib.Path) -> None:
        self._home = home
        self._from_home = functools.lru_cache(self._folder_from_home)
        self._real = functools.lru_cache(self._real_folder)

    def written(self, photo: str) -> str:
        """An id of features stays as it is."""
        folder, name = os.path.split(photo)
        return self._from_home(folder) + name if os.path.lexists(photo) else photo

    def key(self, written: str) -> str:
        """The same for every way to write one photo's path."""
        folder, name = os.path.split(written)
        return escaped(os.path.normcase(self._real(folder) + name))

    def _folder_from_home(self, folder: str) -> str:
        """A link below the home folder keeps its name. Any other is followed, or ".." would lead astray."""
        path = pathlib.Path(folder).absolute()
        if ".." in path.parts or not path.is_relative_to(self._home):
            path = path.resolve()
        with contextlib.suppress(ValueError):  # on another drive, it stays absolute
            path = pathlib.Path(os.path.relpath(path, self._home))
        return path.as_posix().removesuffix("/") + "/" if path.parts else ""

    def _real_folder(self, folder: str) -> str:
        try:
            return os.path.realpath(self._home / folder) + os.sep
        except ValueError:  # no folder can have that name
            return folder + os.sep
