"""What the compiler's errors and warnings tell the reader."""

import errno
from pathlib import Path

import pytest

import warpbook as wb
from warpbook.commands import doctor
from warpbook.errors import SetupError
from warpbook.names import plain_name
from warpbook.runtime import cache, nvrtc, toolkit
from warpbook.runtime.compiler import compile_source
from warpbook.runtime.module import Module
from warpbook.runtime.sources import from_text


def load(text):
    return Module(from_text(text, "k.cu"))


def refusal(text):
    with pytest.raises(wb.CompileError) as caught:
        load(text)
    return caught.value


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("*y =\u00a01;", "column 5 holds U+00A0, no-break space"),
        ("printf(“hi”);", 'left double quotation mark, which C++ does not know. Type " in'),
        ("*y = 2 – 1;  // café", "en dash, which C++ does not know. Type - in its place"),
        ("*y = 1;\u200b", "zero width space, which C++ does not know. Delete it"),
    ],
)
def test_a_pasted_character_is_named(statement, said):
    error = refusal(f"__global__ void k(int* y) {{\n{statement}\n}}")
    assert said in str(error) and error.line == 2 and "00E9" not in str(error)


@pytest.mark.nvrtc
@pytest.mark.parametrize("end", ["", "\\n", "\\n\\t"])
@pytest.mark.parametrize(
    ("place", "wrong", "is_open"),
    [
        (1, "add.u32 %0, %0, 1", True),
        (2, "mul.lo.u32 %0, %0, 3", True),
        (1, "add.u32 %0, %1;", False),
        (1, "add.u32 %0, %0, spare;", False),
    ],
)
def test_an_error_in_a_long_asm_quotes_its_instruction(place, wrong, is_open, end):
    instructions = ["mov.u32 %0, %1;", "add.u32 %0, %0, 1;", "mul.lo.u32 %0, %0, 3;"]
    instructions[place] = wrong
    strings = "".join(f'"{each}{end}"\n' for each in instructions)
    error = refusal(
        f'__global__ void k(int* y, int n) {{\nasm(\n{strings}: "=r"(*y)\n: "r"(n));\n}}'
    )
    assert "inside an `asm`" in str(error) and f"\n  {wrong}" in str(error)
    assert error.line == 3 + place and ("does not end with" in str(error)) == is_open


@pytest.mark.parametrize("program", ["", "#include <stdio.h>\nint main() { int idle; puts(0); }"])
def test_a_warning_on_device_code_is_shown_at_every_load(program):
    for _ in range(2):  # the second comes from the cache
        with pytest.warns(wb.CompileWarning, match=r"(?s)k\.cu\(2\).*format.*x\[0\]") as caught:
            load(f'__global__ void k(float* x) {{\n  printf("%d", x[0]);\n}}\n{program}')
        assert len(caught) == 1


def test_a_template_warns_when_it_is_instantiated():
    module = load('template <class T> __global__ void k(T* x) { printf("%d", x[0]); }')
    with pytest.warns(wb.CompileWarning, match="format"):
        module["k<float>"]


@pytest.mark.parametrize("name", ["saxpy<4>", "mine::fill<float, true>", "plain", "hidden"])
def test_a_symbol_gives_its_name_back(name):
    module = load("""
        template <int N> __global__ void saxpy(float*) {}
        namespace mine { template <class T, bool B> __global__ void fill(T*) {} }
        extern "C" __global__ void plain(float*) {}
        namespace { __global__ void hidden(float*) {} }""")
    with wb.trace() as launches:
        module[name](1, 1, (None,))
    assert list(map(plain_name, launches[0].compiled.entries)).count(name) == 1


@pytest.mark.nvrtc
def test_the_work_goes_on_when_the_cache_is_on_a_full_disk(tmp_path, monkeypatch):
    full, write = [tmp_path], Path.write_bytes

    def write_bytes(path, data):
        if data and any(map(path.is_relative_to, full)):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    monkeypatch.setenv("WARPBOOK_CACHE", str(tmp_path))
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    compiled = compile_source("__global__ void k() {}")
    assert compiled.cubin_path.read_bytes() == compiled.cubin != b""
    full.append(compiled.cubin_path.parent)
    with pytest.raises(SetupError, match=r"No space left.*WARPBOOK_CACHE") as caught:
        cache.fetch("another key", lambda: ({}, b"code"))
    assert str(tmp_path) in str(caught.value)


@pytest.mark.nvrtc
def test_the_headers_come_with_the_compiler_and_not_from_a_toolkit(monkeypatch):
    monkeypatch.setattr("cuda.pathfinder.find_nvidia_header_directory", lambda library: None)
    toolkit.header_folders.cache_clear()
    (finding,) = (each for each in doctor.examine() if each.subject == "Headers")
    assert finding.ok, finding.text


def test_a_toolkit_of_another_version_is_not_used(tmp_path, monkeypatch):
    (tmp_path / "cuda_runtime_api.h").write_text("#define CUDART_VERSION 98010", encoding="utf-8")
    monkeypatch.setattr("cuda.pathfinder.find_nvidia_header_directory", lambda library: tmp_path)
    assert (toolkit.header_folders(98), toolkit.header_folders(99)) == ((tmp_path,), ())


@pytest.mark.nvrtc
def test_absent_headers_lead_to_the_command_that_installs_them(monkeypatch):
    monkeypatch.setattr(nvrtc, "header_folders", tuple)
    error = refusal("#include <mma.h>\n__global__ void k(half* y) {}")
    assert "k.cu(1): <mma.h> is not installed. `warpbook doctor`" in str(error)
    (finding,) = (each for each in doctor.examine() if each.subject == "Headers")
    assert not finding.ok and "nvidia-cuda-cccl" in finding.mend


@pytest.mark.nvrtc
def test_so_do_headers_that_are_only_partly_installed(monkeypatch, tmp_path):
    (tmp_path / "mma.h").write_text('#include "crt/absent.h"\n', encoding="utf-8")
    monkeypatch.setattr(nvrtc, "header_folders", lambda: (tmp_path,))
    error = refusal("#include <mma.h>\n__global__ void k(half* y) {}")
    assert "CUDA's own headers lack crt/absent.h. `warpbook doctor`" in str(error)
