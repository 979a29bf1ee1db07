import http.server
import os
import subprocess
import sys
import threading

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from phrasecap_jax.errors import UserError
from phrasecap_jax.vision import vgg16
from phrasecap_jax.vision.encoders import EncoderOptions, load_encoder
from phrasecap_jax.vision.weights import WeightsFile, named_file

MATRIX = np.arange(8, dtype=np.float32).reshape(2, 4)


def saved(folder, **tensors):
    safetensors.numpy.save_file(tensors, folder / "w.safetensors")
    return folder / "w.safetensors"


def test_a_file_or_its_folder_can_be_named(tmp_path):
    with pytest.raises(UserError, match="absent does not exist"):
        named_file(str(tmp_path / "absent"))
    with pytest.raises(UserError, match=r"holds 0 \.safetensors files"):
        named_file(str(tmp_path))
    for name in ("VGG.SafeTensors", "._VGG.safetensors", "config.json"):
        (tmp_path / name).touch()
    assert named_file(str(tmp_path)) == named_file(str(tmp_path / "VGG.SafeTensors"))
    (tmp_path / "other.safetensors").touch()
    with pytest.raises(UserError, match=r"holds 2 \.safetensors files"):
        named_file(str(tmp_path))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize(("name", "shape"), [("torchvision", (2, 4)), ("timm", (2, 1, 2, 2))])
def test_either_layout_is_read_at_any_precision(tmp_path, dtype, name, shape):
    file = WeightsFile(saved(tmp_path, **{name: MATRIX.astype(dtype).reshape(shape)}), "Net")
    np.testing.assert_array_equal(file.read(["timm", "torchvision"], (2, 4)), MATRIX, strict=True)


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"other": MATRIX}, "it has no tensor fc"),
        ({"fc": MATRIX.reshape(4, 2)}, r"fc has shape \(4, 2\), not \(2, 4\)"),
        ({"fc": MATRIX.astype(np.int8)}, "fc is stored as I8"),
        ({"fc": np.where(MATRIX == 5, np.nan, MATRIX)}, "fc has values that are not finite"),
        ({"fc": np.where(MATRIX == 5, -np.inf, MATRIX)}, "fc has values that are not finite"),
    ],
)
def test_wrong_tensors_are_named(tmp_path, tensors, message):
    with pytest.raises(UserError, match=rf"w\.safetensors does not hold Net's weights: {message}"):
        WeightsFile(saved(tmp_path, **tensors), "Net").read(["fc"], (2, 4))


@pytest.mark.parametrize("damage", [lambda _: b"", lambda whole: whole[:-1], lambda whole: b"PK\3\4" + whole])
def test_a_damaged_file_is_refused(tmp_path, damage):
    path = saved(tmp_path, fc=MATRIX)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=r"w\.safetensors is damaged"):
        load_encoder(EncoderOptions(weights=str(path)))


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.status:  # otherwise hang up
            self.send_response(self.server.status)
            for header in (("X-Repo-Commit", vgg16.REVISION), ("ETag", '"abc"'), ("Content-Length", "7")):
                self.send_header(*header)
            self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"weights")


@pytest.fixture
def hub():
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetch(hub, folder):
    """In a new process, since the hub's client reads its address when it is imported."""
    code = "from phrasecap_jax.vision.encoders import *; print(weights_file(EncoderOptions()).read_text())"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(folder),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "no_proxy": "127.0.0.1",
    }
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_the_pinned_revision_is_downloaded_once(hub, tmp_path):
    hub.status = 200
    assert fetch(hub, tmp_path).stdout == "weights\n"
    assert set(hub.requests) == {f"/timm/vgg16.tv_in1k/resolve/{vgg16.REVISION}/model.safetensors"}
    hub.requests.clear()
    assert fetch(hub, tmp_path).stdout == "weights\n"
    assert not hub.requests


@pytest.mark.parametrize("status", [503, None])
def test_a_failed_download_is_not_retried_and_says_what_to_do(hub, tmp_path, status):
    hub.status = status
    message = fetch(hub, tmp_path).stderr.splitlines()[-1]
    assert "UserError: Could not download timm/vgg16.tv_in1k" in message
    assert "--config.features.weights=FOLDER" in message
    assert len(hub.requests) == 1
