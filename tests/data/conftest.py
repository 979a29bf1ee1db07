import functools
import http.server
import io
import socket
import threading

import pytest
from PIL import Image

from experiments.flickr8k_as_coco import lay_out_as_coco
from phrasecap_jax.data.dataset import Example, PhotoFile


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    """No test may look up another host, or pick up the user's own prepared COCO."""
    look_up = socket.getaddrinfo
    strays = []

    def guarded(host, *arguments, **keywords):
        if host != "127.0.0.1":
            strays.append(host)
            raise socket.gaierror(host)
        return look_up(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tensorflow_datasets"))
    yield
    assert not strays


@pytest.fixture
def write(tmp_path):
    def write_file(name, content=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture(scope="session")
def coco_truth(tmp_path_factory):
    """Ids 1 to 4 are train, 5 and 6 val, 7 and 8 test, and 9 and 10 restval."""
    folder = tmp_path_factory.mktemp("photos")
    truth = {}
    for number in range(1, 11):
        encoded = io.BytesIO()
        Image.new("CMYK" if number == 2 else "RGB", (8, 8), (20 * number,) * 3).save(encoded, "JPEG")
        (folder / f"{number}.jpg").write_bytes(encoded.getvalue())
        truth[number] = Example(
            number, PhotoFile(folder / f"{number}.jpg"), (f"A café, no. {number}.", "A dog.")
        )
    return truth


@pytest.fixture(scope="session")
def coco_layout(coco_truth, tmp_path_factory):
    examples = list(coco_truth.values())
    out = tmp_path_factory.mktemp("coco")
    lay_out_as_coco(
        {"train": examples[:4], "val": examples[4:6], "test": examples[6:8], "restval": examples[8:]}, out
    )
    return out


class MirrorHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mirror, name = self.server, self.path.lstrip("/")
        mirror.requests.append((name, self.headers["Range"]))
        if name not in mirror.files:
            return self.send_error(404)
        fault = mirror.faults.get(name)
        if fault == "hang":
            return mirror.finished.wait()
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and mirror.resumes else 0
        body = mirror.files[name][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:500] if fault in ("cut", "stall") else body)
        return mirror.finished.wait() if fault == "stall" else None

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(coco_layout):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.files = {path.name: path.read_bytes() for path in (coco_layout / "mirror").iterdir()}
        server.faults, server.requests, server.resumes, server.finished = {}, [], True, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=functools.partial(server.serve_forever, 0.01), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()
