"""Downloads large files: gives up quickly when it cannot start, and resumes when it was cut off.

TFDS's own downloader has no timeout and starts again from nothing, which will not do for 13 GB.
"""

import concurrent.futures
import http.client
import pathlib
import threading
import urllib.request
from collections.abc import Sequence

import tqdm

PATIENCE_SECONDS = 20.0  # for a server's first answer
STALL_SECONDS = 25.0  # for the next bytes of a download
_NETWORK_ERRORS = (OSError, http.client.HTTPException, ValueError)


class DownloadError(Exception):
    def __init__(self, url: str, reason: object) -> None:
        super().__init__(f"{url}: {reason}")


def remote_sizes(urls: Sequence[str]) -> list[int]:
    """Each file's length in bytes. A socket's timeout covers neither the name look-up nor the walk
    through a host's many addresses, so the requests run on threads that can be left behind."""
    answers = [concurrent.futures.Future[int]() for _ in urls]

    def ask(url: str, answer: concurrent.futures.Future[int]) -> None:
        try:
            with urllib.request.urlopen(url, timeout=STALL_SECONDS) as response:
                if not response.headers["Content-Length"]:
                    raise ValueError("the server does not give the file's size")
                answer.set_result(int(response.headers["Content-Length"]))
        except _NETWORK_ERRORS as error:
            answer.set_exception(DownloadError(url, error))

    for url, answer in zip(urls, answers, strict=True):
        threading.Thread(target=ask, args=(url, answer), daemon=True).start()
    try:
        for answer in concurrent.futures.as_completed(answers, PATIENCE_SECONDS):
            answer.result()
    except TimeoutError as error:
        silent = next((url for url, answer in zip(urls, answers, strict=True) if not answer.done()), urls[0])
        raise DownloadError(silent, f"no answer in {PATIENCE_SECONDS:.0f} seconds") from error
    return [answer.result() for answer in answers]


def bytes_held(path: pathlib.Path) -> int:
    return path.stat().st_size if path.exists() else 0


def download(url: str, path: pathlib.Path, size: int) -> None:
    """Extends `path` until it has all `size` bytes of `url`."""
    if bytes_held(path) == size:
        return
    start = bytes_held(path) if bytes_held(path) < size else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={start}-"} if start else {})
    try:
        with urllib.request.urlopen(request, timeout=STALL_SECONDS) as response:
            start = start if response.status == http.HTTPStatus.PARTIAL_CONTENT else 0
            bar = tqdm.tqdm(
                desc=path.name, initial=start, total=size, unit="B", unit_scale=True, disable=None
            )
            with path.open("ab" if start else "wb") as file, bar:
                while block := response.read1(2**20):
                    bar.update(file.write(block))
                    if file.tell() > size:
                        raise ValueError(f"the server sent more than the {size:,} bytes that it announced")
    except _NETWORK_ERRORS as error:
        raise DownloadError(url, error) from error
    if bytes_held(path) < size:
        raise DownloadError(url, f"the connection closed after {bytes_held(path):,} of {size:,} bytes")
