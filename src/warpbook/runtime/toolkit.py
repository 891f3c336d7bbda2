"""Find CUDA's own headers, in the version that a compiler needs."""

import functools
import re
import sys
from pathlib import Path

# Below the `nvidia` package. CUDA 12 has a folder for each wheel, and later versions share one.
_CUDA_12 = ("cuda_runtime/include", "cuda_nvcc/include", "cuda_cccl/include")
_LATER = ("cu{major}/include", "cu{major}/include/cccl")


@functools.cache
def header_folders(major: int) -> tuple[Path, ...]:
    """Those of NVIDIA's wheels. Without the wheels, a toolkit's, if it has this major version."""
    places = [place.format(major=major) for place in (_CUDA_12 if major == 12 else _LATER)]
    wheels = [Path(root, "nvidia", place) for place in places for root in sys.path if root]
    found = tuple(dict.fromkeys(folder for folder in wheels if folder.is_dir()))
    if any(_major(folder) == major for folder in found):
        return found
    from cuda.pathfinder import find_nvidia_header_directory

    toolkit = find_nvidia_header_directory("cudart")
    if toolkit is None or _major(Path(toolkit)) != major:
        return ()
    return tuple(folder for folder in (Path(toolkit), Path(toolkit, "cccl")) if folder.is_dir())


def wheels(major: int) -> list[str]:
    """What pip must install for `header_folders` to find them all."""
    if major == 12:
        return [f"nvidia-cuda-{part}-cu12" for part in ("runtime", "nvcc", "cccl")]
    return [f"nvidia-cuda-{part}=={major}.*" for part in ("runtime", "crt", "cccl")]


def _major(folder: Path) -> int | None:
    header = folder / "cuda_runtime_api.h"
    found = header.is_file() and re.search(rb"define\s+CUDART_VERSION\s+(\d+)", header.read_bytes())
    return int(found[1]) // 1000 if found else None
