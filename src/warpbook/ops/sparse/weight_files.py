"""Read weights as people keep them: NumPy's files, sparse matrices and pruned state dicts."""

import math
import os
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from warpbook.runtime import interop
from warpbook.runtime.base import Array

# The size of an .npy, of all that an .npz unpacks to, or of a matrix made dense.
MAX_FILE_BYTES = 256 * 2**20

_SAVE = 'np.savez("weights.npz", **{name: each.float().numpy() for name, each in state.items()})'
_PYTORCH = ("a PyTorch checkpoint", 'torch.load(path, map_location="cpu", weights_only=True)')
_OTHER_FILES = {
    **dict.fromkeys((".pth", ".pt", ".ckpt", ".bin"), _PYTORCH),
    ".safetensors": ("a safetensors file", "safetensors.torch.load_file(path)"),
}
# Where PyTorch's two ways of pruning keep a layer's weights, and its mask.
_PRUNED = {
    r"(.*)_orig": r"\1_mask",
    r"(.*)parametrizations\.(\w+)\.original": r"\1parametrizations.\2.0.mask",
}


def dense(value: Any) -> Any:
    """A sparse matrix of SciPy, CuPy or PyTorch as an array. Anything else stays as it is."""
    in_torch = interop.is_torch(value) and "sparse" in str(value.layout)
    if not (in_torch or hasattr(value, "toarray")):
        return value
    if 4 * math.prod(value.shape) > MAX_FILE_BYTES:
        raise ValueError(
            f"A sparse matrix of shape {tuple(value.shape)} would take more than "
            f"{MAX_FILE_BYTES:,} bytes as an array, which is the limit"
        )
    return value.to_dense() if in_torch else value.toarray()


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The arrays of an .npz by name, or one matrix under the file's name. Nothing is unpickled."""
    path = Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"There is no weights file at {path}")
    try:
        return _read(path)
    except (ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        if other := _OTHER_FILES.get(path.suffix.lower()):
            raise ValueError(
                f"{path} is {other[0]}, and only .npy and .npz files are read. Load it with "
                f"`state = {other[1]}`. Then pass one layer's tensor, `state[name]`, or save them "
                f"all with `{_SAVE}`."
            ) from None
        raise ValueError(f"{path} cannot be read as .npy or .npz weights: {error}") from None


def _read(path: Path) -> dict[str, Array]:
    _check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return {path.stem: _read_npy(file, path.stat().st_size)}
    with zipfile.ZipFile(path) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()))
        arrays = {
            member.filename.removesuffix(".npy"): _read_npy(archive.open(member), member.file_size)
            for member in archive.infolist()
        }
    if {"format", "shape", "data"} <= arrays.keys():
        return {path.stem: _read_scipy(path)}
    return _with_masks_applied(arrays)


def _read_scipy(path: Path) -> Array:
    import scipy.sparse

    matrix = scipy.sparse.load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # an index outside the shape would crash toarray
    return dense(matrix)


def _with_masks_applied(arrays: dict[str, Array]) -> dict[str, Array]:
    layers = dict(arrays)
    for name, weights in arrays.items():
        for pattern, mask_name in _PRUNED.items():
            if (found := re.fullmatch(pattern, name)) and found.expand(mask_name) in arrays:
                mask = layers.pop(found.expand(mask_name))
                del layers[name]
                layers["".join(found.groups())] = weights * mask
    return layers


def _check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"it holds {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")


def _read_npy(file: IO[bytes], size: int) -> Array:
    """Reads the header first, because NumPy would allocate whatever that asks for."""
    npy: Any = np.lib.format
    file.seek(0)
    if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        raise ValueError("it is not a file that NumPy saved. Pass an array, or use np.save")
    file.seek(0)
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise ValueError("it holds Python objects, and weights are never unpickled")
    if math.prod(shape) * dtype.itemsize > size:
        raise ValueError(f"it is too short for the shape {shape} in its header")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
