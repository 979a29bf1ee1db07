import json

import numpy as np
import pytest
import scipy.io

from phrasecap_jax.data.dataset import Example, PhotoFile
from phrasecap_jax.data.feature_files import read_features, rows_of
from phrasecap_jax.errors import UserError

FEATURES = np.arange(12, dtype=np.float16).reshape(3, 4)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("ids", [["7", "1", "30"], [7, 1, 30], [b"7", b"1", b"30"]])
@pytest.mark.parametrize("order", "CF")
def test_npz(save, ids, order, tmp_path):
    save(tmp_path / "f.npz", ids=ids, features=np.asarray(FEATURES, order=order))
    names, features = read_features(tmp_path / "f.npz")
    assert names == ["7", "1", "30"]
    np.testing.assert_array_equal(features, FEATURES, strict=True)
    assert isinstance(features, np.memmap) == (save is np.savez)


def test_npy_with_an_id_list(tmp_path, write):
    np.save(tmp_path / "f.npy", FEATURES)
    with pytest.raises(UserError, match=r"holds no ids.*f\.ids\.txt"):
        read_features(tmp_path / "f.npy")
    write("f.ids.txt", "\ufeffa b.jpg\r\nc.jpg \r\nd.jpg\r\n\r\n")
    names, features = read_features(tmp_path / "f.npy")
    assert names == ["a b.jpg", "c.jpg", "d.jpg"]
    assert isinstance(features, np.memmap)
    np.testing.assert_array_equal(features, FEATURES)
    assert read_features(tmp_path / "f.npy", str(write("other", "1\n2\n3")))[0] == ["1", "2", "3"]


def test_mat_columns_follow_imgid_not_the_order_of_the_json(tmp_path, write):
    scipy.io.savemat(tmp_path / "vgg_feats.mat", {"feats": FEATURES.T.astype(np.float32)})
    images = [{"imgid": column, "filename": f"{column}.jpg"} for column in (2, 0, 1)]
    images[0]["cocoid"] = 99
    write("dataset.json", json.dumps({"images": images}))
    names, features = read_features(tmp_path / "vgg_feats.mat")
    assert names == ["0.jpg", "1.jpg", "99"]
    np.testing.assert_array_equal(features, FEATURES)
    write("dataset.json", json.dumps({"images": images[:2]}))
    with pytest.raises(UserError, match="3 columns, which do not match"):
        read_features(tmp_path / "vgg_feats.mat")


def test_a_mat_file_on_which_scipy_crashes(tmp_path):
    scipy.io.savemat(path := tmp_path / "f.mat", {"feats": FEATURES.astype(np.float32)})
    content = bytearray(path.read_bytes())
    content[content.index(b"feats") + 8] = 0  # the type of its numbers
    path.write_bytes(content)
    with pytest.raises(UserError, match=r"f\.mat is damaged"):
        read_features(path)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": [1, 2, 3], "feats": FEATURES}, "no array named 'features'. It holds: ids, feats"),
        ({"ids": [1, 2, 3], "features": FEATURES.T}, "4 rows of features, but there are 3 ids"),
        ({"ids": [1, 2, 3], "features": FEATURES[..., None]}, r"shape \(3, 4, 1\)"),
        ({"ids": [1, 2, 3], "features": FEATURES.astype(str)}, "should be numbers"),
        ({"ids": [1, 2, 1], "features": FEATURES}, "more than one row: 1"),
        ({"ids": [1.0, 2.0, 3.0], "features": FEATURES}, "ids should be"),
        ({"ids": np.array(["a", "b", "c"], object), "features": FEATURES}, "pickled.*dtype=str"),
    ],
)
def test_wrong_arrays(arrays, message, tmp_path):
    np.savez(tmp_path / "f.npz", **arrays)
    with pytest.raises(UserError, match=message):
        read_features(tmp_path / "f.npz")


def test_an_npy_of_objects_is_never_unpickled(tmp_path):
    np.save(tmp_path / "f.npy", np.array([{"a": 1}]))
    with pytest.raises(UserError, match="plain arrays"):
        read_features(tmp_path / "f.npy")


@pytest.mark.parametrize("name", ["f.npz", "f.npy", "f.mat", "f.h5"])
@pytest.mark.parametrize("content", [None, b"", b"not an array" * 20])
def test_absent_or_damaged_files(name, content, tmp_path, write):
    with pytest.raises(UserError, match=name):
        read_features(tmp_path / name if content is None else write(name, content))


def test_rows_join_by_id_before_file_name():
    examples = [
        Example(n, PhotoFile(f"val2014/{name}"), ()) for n, name in ((5, "a.jpg"), (6, "b.jpg"), (7, "c.jpg"))
    ]
    assert rows_of(examples, ["b.jpg", "a.jpg", "5"]).tolist() == [2, 0, -1]
