import os
import subprocess
import sys

import pytest

import warpbook as wb
from warpbook.runtime import cache, nvrtc
from warpbook.runtime.compiler import compile_file, compile_source

KERNEL = '#include "parts/value.cuh"\nextern "C" __global__ void k(int* y) { *y = value(); }\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A kernel with a header that includes another, and a cache of its own."""
    monkeypatch.setenv("WARPBOOK_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "mes noyaux é"
    (folder / "parts").mkdir(parents=True)
    (folder / "k.cu").write_text(KERNEL)
    (folder / "parts/value.cuh").write_text(
        '#pragma once\n#include "../number.cuh"\n__device__ int value() { return NUMBER; }\n'
    )
    (folder / "number.cuh").write_text("#ifndef NUMBER\n#define NUMBER 1234\n#endif\n")
    return folder


@pytest.fixture
def compiles(monkeypatch):
    calls, run = [], nvrtc.run
    monkeypatch.setattr(nvrtc, "run", lambda *args: calls.append(args) or run(*args))
    return calls


def test_a_second_compile_comes_from_the_cache(project, compiles):
    first, second = compile_file(project / "k.cu"), compile_file(project / "k.cu")
    assert len(compiles) == 1
    assert (second.ptx, second.cubin) == (first.ptx, first.cubin)
    assert second.cubin.startswith(b"\x7fELF") and second.resources("k").registers > 0


def test_the_key_covers_headers_options_target_and_version(project, compiles, monkeypatch):
    path = project / "k.cu"
    assert "1234" in compile_file(path).ptx
    (project / "number.cuh").write_text("#ifndef NUMBER\n#define NUMBER 5678\n#endif\n")
    assert "5678" in compile_file(path).ptx
    assert "4321" in compile_file(path, defines={"NUMBER": 4321}).ptx
    assert ".target sm_75" in compile_file(path, "sm_75").ptx
    monkeypatch.setattr(nvrtc, "version", lambda: "99.0")
    compile_file(path)
    assert len(compiles) == 5


@pytest.mark.parametrize("suffix", [".cubin", ".json"])
def test_a_half_written_entry_is_built_again(project, suffix):
    first = compile_file(project / "k.cu")
    damaged = first.cubin_path.with_suffix(suffix)
    damaged.write_bytes(damaged.read_bytes()[:40])
    assert compile_file(project / "k.cu").cubin_path.read_bytes() == first.cubin


def test_processes_that_race_build_an_entry_once(tmp_path):
    script = (
        "import time; from warpbook.runtime import cache\n"
        "def build(): print('built'); time.sleep(1); return {}, b'code'\n"
        "print(cache.fetch('key', build)[0][1])"
    )
    env = {**os.environ, "WARPBOOK_CACHE": str(tmp_path)}
    racers = [
        subprocess.Popen([sys.executable, "-c", script], env=env, stdout=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    said = "".join(racer.communicate()[0] for racer in racers).split()
    assert sorted(said) == ["b'code'", "b'code'", "built"]


def test_an_unwritable_cache_does_not_stop_a_compile(project, monkeypatch):
    monkeypatch.setenv("WARPBOOK_CACHE", str(project / "k.cu" / "not a folder"))
    assert compile_file(project / "k.cu").cubin_path.parent == cache.cache_folder()


def test_ptx_names_files_without_the_machines_paths(project, monkeypatch):
    monkeypatch.chdir(project)
    compiled = compile_file("k.cu")
    assert '"k.cu"' in compiled.ptx and project.parent.name not in compiled.ptx
    assert set(compiled.sources) == {"k.cu", "parts/value.cuh", "number.cuh"}


def test_windows_line_endings_and_bom_share_an_entry(project, compiles):
    compile_file(project / "k.cu")
    (project / "k.cu").write_bytes(b"\xef\xbb\xbf" + KERNEL.replace("\n", "\r\n").encode())
    compile_file(project / "k.cu")
    assert len(compiles) == 1


@pytest.mark.parametrize(
    ("third_line", "cause"),
    [
        (b"int v = missing;", '"missing" is undefined'),
        (b'int v; asm("ld.global.u32 %0, [%1];" : "=r"(v) : "r"(&v));', "constraint 'r'"),
        (b'int v; asm volatile("bogus.u32 %0;" : "=r"(v));', "known instruction: 'bogus'"),
        (b'#include "absent.cuh"', "absent.cuh"),
    ],
)
def test_an_error_in_a_header_has_its_file_and_line(project, third_line, cause):
    header = project / "parts/value.cuh"
    header.write_bytes(b"\n__device__ int value() {\n" + third_line + b"\nreturn v; }\n")
    with pytest.raises(wb.CompileError, match=cause) as caught:
        wb.load(project / "k.cu")
    assert (caught.value.file, caught.value.line) == (str(header), 3)
    assert "parts/value.cuh(3)" in str(caught.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_file_loads_in_any_usual_encoding(tmp_path, encoding):
    text = "// José\r\n__global__ void k() {}\r\n"
    (tmp_path / "k.cu").write_bytes(text.encode(encoding))
    assert compile_file(tmp_path / "k.cu").sources["k.cu"] == "// José\n__global__ void k() {}\n"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.cu"):
        wb.load(tmp_path / "absent.cu")


def test_the_report_shows_local_and_shared_memory():
    resources = compile_source("""extern "C" __global__ void k(int* y, int i) {
      __shared__ int tile[100];
      int counts[64] = {};
      for (int j = 0; j < i; ++j) ++counts[y[j]];
      tile[threadIdx.x] = counts[i];
      __syncthreads();
      *y = tile[i];
    }""").resources("k")
    assert (resources.stack_bytes, resources.shared_bytes, resources.barriers) == (256, 400, 1)
