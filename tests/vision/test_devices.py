import dataclasses
import os
import subprocess
import sys

import jax
import numpy as np

from phrasecap_jax.vision.devices import LocalDevices, RowMap

ON_THREE_DEVICES = """
import pathlib, sys, jax, numpy as np
from phrasecap_jax.vision.architecture import Architecture, Convolution
from phrasecap_jax.vision.convnet import load_convnet
from phrasecap_jax.vision.devices import LocalDevices, RowMap

def device_number(_, rows):
    return rows + jax.lax.axis_index("photos")

where = RowMap(device_number, (), jax.ShapeDtypeStruct((), np.int32), 2, LocalDevices())
assert where((), np.zeros(7, np.int32)).tolist() == [0, 0, 1, 1, 2, 2, 0]
np.save("features.npy", load_convnet({architecture!r}, pathlib.Path(sys.argv[1]), "float32")(np.load("photos.npy")))
"""


def test_any_number_of_rows_is_computed_in_order_by_one_program():
    devices, shapes = LocalDevices(), []

    def scale(factor, rows):
        shapes.append(rows.shape)
        return factor * rows

    factor = devices.replicate(np.array(3, np.float32))
    tripled = RowMap(scale, factor, jax.ShapeDtypeStruct((2,), np.float32), 4, devices)
    for count in range(14):
        rows = np.arange(2 * count, dtype=np.float32).reshape(count, 2)
        np.testing.assert_array_equal(tripled(factor, rows), 3 * rows)
    assert shapes == [(4, 2)]


def test_three_devices_share_the_photos_and_agree_with_one(small_vgg, photos, tmp_path):
    from phrasecap_jax.vision.convnet import load_convnet

    architecture, weights = small_vgg
    architecture = dataclasses.replace(
        architecture, convolutions=architecture.convolutions[:3], image_size=28
    )
    pixels = photos[:, :28, :28]
    np.save(tmp_path / "photos.npy", pixels)
    command = [sys.executable, "-c", ON_THREE_DEVICES.format(architecture=architecture), weights]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "3", "XLA_FLAGS": ""}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    expected = load_convnet(architecture, weights, "float32")(pixels)
    assert expected.any()
    np.testing.assert_allclose(np.load(tmp_path / "features.npy"), expected, rtol=1e-5, atol=1e-5)
