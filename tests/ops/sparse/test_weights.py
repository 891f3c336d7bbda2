import zipfile

import numpy as np
import pytest
import scipy.sparse

from warpbook.ops.sparse import compile_sparse, weight_files
from warpbook.ops.sparse.weight_files import read_arrays
from warpbook.ops.sparse.weights import as_matrix

W = np.float32([[1, 0, 2], [0, 3, 0]])


@pytest.mark.parametrize(
    "given", [W.tolist(), W.astype(">f8"), W.astype("i8"), W[:, :, None, None], W.T.copy().T]
)
def test_any_real_array_is_a_matrix(given):
    assert as_matrix(given).dtype == np.float32
    assert as_matrix(given).tolist() == W.tolist()


def test_a_numpy_matrix_as_scipy_gives_it():
    assert compile_sparse(W.view(np.matrix)).source == compile_sparse(W).source


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array", "bsr_array", "dia_array"])
def test_a_scipy_matrix_and_its_file(tmp_path, kind):
    matrix = getattr(scipy.sparse, kind)(W)
    scipy.sparse.save_npz(tmp_path / "w.npz", matrix)
    assert as_matrix(matrix).tolist() == as_matrix(tmp_path / "w.npz").tolist() == W.tolist()


def test_a_damaged_or_vast_scipy_matrix_is_refused(tmp_path):
    parts = {"format": "csr", "shape": (1, 2), "data": [1.0], "indptr": [0, 1]}
    np.savez(tmp_path / "w.npz", indices=[10**9], **parts)
    with pytest.raises(ValueError, match="cannot be read"):
        as_matrix(tmp_path / "w.npz")
    with pytest.raises(ValueError, match="which is the limit"):
        as_matrix(scipy.sparse.coo_array((10**6, 10**6)))


def test_another_librarys_file_is_named_with_the_way_to_pass_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pth", "w") as archive:
        archive.writestr("model/data.pkl", b"\x80\x02}")
    (tmp_path / "model.safetensors").write_bytes(b"\2\0\0\0\0\0\0\0{}")
    (tmp_path / "model.onnx").write_bytes(b"\x08\x07")
    for suffix, words in (
        ("pth", "PyTorch checkpoint.*torch.load"),
        ("safetensors", "safetensors file.*load_file"),
        ("onnx", "not a file that NumPy saved"),
    ):
        with pytest.raises(ValueError, match=words):
            compile_sparse(tmp_path / f"model.{suffix}")


@pytest.mark.parametrize(
    "names",
    [
        ("fc.weight_orig", "fc.weight_mask"),
        ("fc.parametrizations.weight.original", "fc.parametrizations.weight.0.mask"),
    ],
)
def test_a_pruned_state_dict_has_one_layer_for_weights_and_mask(tmp_path, names):
    state = dict(zip(names, (W + (W == 0), W != 0), strict=True))
    np.savez(tmp_path / "state.npz", **state, **{"fc.bias": [1, 2]})
    layers = {name: each.tolist() for name, each in read_arrays(tmp_path / "state.npz").items()}
    assert layers == {"fc.weight": W.tolist(), "fc.bias": [1, 2]}


def test_files_in_either_order(tmp_path):
    np.save(tmp_path / "poids é.npy", W)
    np.save(tmp_path / "w_transposed.npy", W.T)
    np.savez_compressed(tmp_path / "one.npz", w=W)
    source = compile_sparse(W).source
    assert compile_sparse(str(tmp_path / "poids é.npy")).source == source
    assert compile_sparse(tmp_path / "w_transposed.npy", transposed=True).source == source
    assert compile_sparse(tmp_path / "one.npz").source == source


@pytest.mark.parametrize(
    ("w", "error", "words"),
    [
        (np.ones(3), ValueError, r"w has shape \(3,\)"),
        (np.ones((2, 2, 3, 3)), ValueError, r"must be \(K,C\) or \(K,C,1,1\)"),
        (np.ones((2, 2), complex), TypeError, "real numbers"),
        (None, TypeError, "real numbers"),
        (np.ones((501, 500)), ValueError, "250,500 non-zeros.* 250,000. Use wb.conv1x1"),
        (np.zeros((40_000, 1)), ValueError, "40,000 rows.* Use wb.conv1x1"),
        ("absent.npy", FileNotFoundError, "no weights file at absent.npy"),
    ],
)
def test_bad_weights_are_refused(w, error, words):
    with pytest.raises(error, match=words):
        compile_sparse(w)


def test_an_archive_of_several_arrays_is_no_one_matrix(tmp_path):
    np.savez(tmp_path / "two.npz", a=W, b=W)
    assert list(read_arrays(tmp_path / "two.npz")) == ["a", "b"]
    with pytest.raises(ValueError, match="holds 2 arrays"):
        compile_sparse(tmp_path / "two.npz")


@pytest.mark.parametrize(("save", "name"), [(np.save, "w.npy"), (np.savez, "w.npz")])
def test_objects_are_never_unpickled(tmp_path, save, name):
    save(tmp_path / name, np.array([{}], object))
    with pytest.raises(ValueError, match="never unpickled"):
        read_arrays(tmp_path / name)


@pytest.mark.parametrize(("save", "name"), [(np.save, "w.npy"), (np.savez_compressed, "w.npz")])
def test_a_large_file_is_refused_even_if_it_packs_small(tmp_path, monkeypatch, save, name):
    monkeypatch.setattr(weight_files, "MAX_FILE_BYTES", 5000)
    save(tmp_path / name, np.zeros((100, 100)))
    with pytest.raises(ValueError, match="80,128 bytes, and the limit is 5,000"):
        read_arrays(tmp_path / name)


@pytest.mark.parametrize(("save", "name"), [(np.save, "w.npy"), (np.savez, "w.npz")])
@pytest.mark.parametrize("length", [0, 5, 40, 300])
def test_a_file_that_was_cut_short_is_refused_by_name(tmp_path, save, name, length):
    save(tmp_path / name, np.ones((20, 20)))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:length])
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        read_arrays(tmp_path / name)
