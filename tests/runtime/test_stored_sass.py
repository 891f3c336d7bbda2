import gzip

import pytest

from warpbook.errors import SetupError
from warpbook.lessons import sass
from warpbook.runtime import stored_sass
from warpbook.runtime.compiler import compile_source
from warpbook.runtime.sass import NO_SASS, disassemble

TEXT = """__device__ float scaled(float x) { return x * FACTOR; }
extern "C" __global__ void k(float* x) { x[threadIdx.x] = scaled(x[0]); }"""


def compiled(text=TEXT, arch="sm_80", factor=3):
    return compile_source(text, arch=arch, defines={"FACTOR": factor})


@pytest.mark.nvrtc
def test_clang_shows_the_stored_listing_of_the_same_source_only(tmp_path, monkeypatch):
    pytest.importorskip("ziglang")
    (folder := tmp_path / "lesson").mkdir()
    monkeypatch.setattr(stored_sass, "FOLDER", tmp_path)
    monkeypatch.setenv(stored_sass.RECORD_INTO, str(folder))
    monkeypatch.chdir(tmp_path)
    live = str(sass(compiled(), "k", threads=64)).splitlines()
    (file,) = folder.iterdir()
    assert tmp_path.name not in gzip.decompress(file.read_bytes()).decode()

    monkeypatch.setenv("WARPBOOK_COMPILER", "clang")
    stored = str(sass(compiled(), "k", threads=64)).splitlines()
    assert "stored: NVRTC" in stored[0] and "stored" not in live[0]
    assert stored[1:] == live[1:] and "registers" in stored[1]
    for other in (compiled(factor=4), compiled(arch="sm_90"), compiled(TEXT.replace("[0]", "[1]"))):
        assert NO_SASS in str(sass(other, "k"))
        with pytest.raises(SetupError, match="none is stored"):
            disassemble(other, "k")
