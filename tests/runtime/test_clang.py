import math

import numpy as np
import pytest

import warpbook as wb
from warpbook.errors import SetupError
from warpbook.runtime import gpu
from warpbook.runtime.compiler import compile_source


@pytest.fixture(autouse=True)
def clang(monkeypatch):
    pytest.importorskip("ziglang")
    monkeypatch.setenv("WARPBOOK_COMPILER", "clang")
    with wb.device("simulator"):
        yield


@pytest.fixture
def load(tmp_path):
    def load(text, **headers):
        for name, header in headers.items():
            (tmp_path / f"{name}.cuh").write_text(header, encoding="utf-8")
        (tmp_path / "mon noyau é.cu").write_text(text, encoding="utf-8")
        return wb.load(tmp_path / "mon noyau é.cu")

    return load


def test_a_template_with_a_plain_helper_runs_and_prints(load, capsys):
    module = load("""
        float twice(float x) { return 2 * x; }
        template <int N> __global__ void scale(float* x, dim3 blockDim) {
          x[threadIdx.x] = twice(N * x[threadIdx.x]);
          if (threadIdx.x == 1) printf("%u: %.1f\\n", threadIdx.x, x[1]);
        }""")
    x = np.arange(4, dtype=np.float32)
    module["scale<3>"](1, 4, (x, np.zeros((), "u4, u4, u4")[()]))
    assert x.tolist() == [0, 6, 12, 18] and capsys.readouterr().out == "1: 6.0\n"


def test_a_compile_error_has_its_file_and_line(load):
    with pytest.raises(wb.CompileError, match="undeclared identifier 'y'") as caught:
        load(
            '#include "parts.cuh"\n__global__ void k() {}',
            parts="\n\n__device__ int f() { return y; }",
        )
    assert caught.value.file.endswith("parts.cuh") and caught.value.line == 3


def test_a_fault_has_its_line_and_a_count_reaches_the_caller(load):
    kernel = load(
        '#include "parts.cuh"\n__global__ void k(float* x, int i) {\n  x[0] = at(x, i);\n}',
        parts="\n__device__ float at(const float* x, int i) { return x[i]; }",
    )["k"]
    with pytest.raises(wb.KernelFault, match=r"at parts\.cuh:2, called from mon noyau é\.cu:3"):
        kernel(1, 1, (np.zeros(4, np.float32), 4))
    with wb.trace() as launches:
        kernel(1, 1, (np.zeros(4, np.float32), 3))
    assert launches[0].counts(3).load_sectors == 1


@pytest.mark.parametrize(("cast", "width"), [("float4", 16), ("short2", 4), ("double", 8)])
def test_a_cast_makes_one_wide_access_that_must_be_aligned(load, cast, width):
    kernel = load(f"""__global__ void k(void* x, int i) {{
          __shared__ __align__(16) char tile[64];
          *({cast}*)&tile[i] = *({cast}*)x;
          *({cast}*)x = *({cast}*)&tile[{width} * blockDim.x];
        }}""")["k"]
    with wb.trace() as launches:
        kernel(1, 1, (np.zeros(4), width))
    assert [each.width for each in launches[0].accesses(space="shared")] == [width, width]
    with pytest.raises(wb.KernelFault, match="align"):
        kernel(1, 1, (np.zeros(4), width + 1))


def test_a_struct_of_two_floats_needs_only_a_floats_alignment(load):
    kernel = load("""struct Pair { float a, b; };
        __global__ void k(float* x) {
          const Pair pair = *(Pair*)(x + 1);
          *(Pair*)(x + 3) = pair;
        }""")["k"]
    kernel(1, 1, (x := np.arange(5, dtype=np.float32),))
    assert x.tolist() == [0, 1, 2, 1, 2]


@pytest.mark.nvrtc
def test_a_gpu_refuses_clang(monkeypatch):
    monkeypatch.setattr(gpu, "import_cupy", lambda: None)
    with pytest.raises(SetupError, match="only for the simulator"):
        gpu.Gpu(0)


@pytest.mark.parametrize(
    ("declared", "statement", "said"),
    [
        ("", 'asm("add.s32 %0, %0, 1" : "+r"(*x));', r"\(2\).*\n  add.s32 %0, %0, 1\n.*a `;`"),
        ("", 'asm("not.b32 %0, %0" "neg.s32 %0, %0;" : "+r"(*x));', r"\n  not.b32 %0, %0\n.*a `;`"),
        ("__device__ int f(int);", "*x = f(1);", "Unresolved extern function 'f'"),
        ("__shared__ int t[12289];", "t[x[0]] = 1; *x = t[x[1]];", "'k' uses too much shared"),
        ("__constant__ int c[16385];", "*x = c[*x];", "too much constant data"),
    ],
)
def test_what_the_assembler_would_refuse_is_refused(load, declared, statement, said):
    with pytest.raises(wb.CompileError, match=said):
        load(f"{declared} __global__ void k(int* x) {{\n{statement}\n}}")


def test_labels_guards_comments_and_a_full_48_kb_are_not_refused(load):
    kernel = load(r"""__global__ void k(int* x) {
          __shared__ int t[12288];
          asm("{ .reg .pred p;  // then add.s32\n again: add.s32 %0, %0, 1;\n"
              "setp.lt.s32 p, %0, 5; @p bra again; @!p mul.lo.s32 %0, %0, 2; done: }" : "+r"(*x));
          t[x[1]] = x[0];
          atomicAdd_block(x + 1, t[x[2]]);
        }""")["k"]
    kernel(1, 1, (x := np.zeros(3, np.int32),))
    assert x.tolist() == [10, 10, 0]


def test_a_header_that_only_nvrtc_has_says_so(load):
    with pytest.raises(wb.CompileError, match="need NVRTC"):
        load("#include <mma.h>\n__global__ void k() { nvcuda::wmma::row_major* m; }")


def test_what_ptxas_would_count_is_unknown_and_never_zero():
    text = """extern "C" __global__ void k(int* x) {
      __shared__ int tile[10];
      int own[20];
      for (int i = 0; i < 20; ++i) own[i] = x[i];
      tile[threadIdx.x] = own[x[20]];
      x[0] = tile[x[21]];
    }"""
    assert compile_source(text).resources("k") == (None, 80, None, None, 40, None)


def test_the_maths_that_the_corpus_lacks(load):
    expected = {
        "exp10(x)": 10**0.75,
        "sinpi(x)": math.sin(0.75 * math.pi),
        "cospi(x + 4)": math.cos(0.75 * math.pi),
        "sinpi(4 * x)": 0,
        "normcdf(x)": (1 + math.erf(0.75 / math.sqrt(2))) / 2,
        "acosh(1 + x)": math.acosh(1.75),
        "pow(x, 2)": 0.5625,
        "sqrt(2)": math.sqrt(2),
        "modf(-3 * x, out + 19)": -0.25,
        "frexp(-8 * x, (int*)(out + 18))": -0.75,
        "frexp(8.0, (int*)(out + 18))": 0.5,
        "max(x, 1)": 1,
        "llround(2 * x + 1)": 3,
        "scalbn(x, 3)": 6,
        "rcbrt(36 * x)": 1 / 3,
        "rhypot(x, 1)": 0.8,
        "rnorm3d(4 * x, 4, 12)": 1 / 13,
    }
    body = "".join(f"out[{i}] = {call};" for i, call in enumerate(expected))
    out = np.zeros(20)
    load(f"__global__ void k(double* out, double x) {{ {body} }}")["k"](1, 1, (out, 0.75))
    np.testing.assert_allclose(out[: len(expected)], list(expected.values()), rtol=1e-14)


def test_sixteen_bit_floats_round_as_cudas_do(load):
    kernel = load("""
        #include <cuda_bf16.h>
        #include <cuda_fp16.h>
        __global__ void k(half* x, float* out) {
          const half a = x[threadIdx.x];
          const half2 pair = __hmul2(__half2half2(a), __floats2half2_rn(3, 0));
          x[threadIdx.x] = __shfl_xor_sync(~0u, __low2half(pair), 1) + a;
          out[threadIdx.x] = __float2bfloat16(257.0f + 2 * threadIdx.x);
          atomicAdd(x + 32, __float2half(0.5f));
        }""")["k"]
    a = np.linspace(1, 2, 32).astype(np.float16)
    x, out = np.append(a, np.float16(0)), np.zeros(32, np.float32)
    kernel(1, 32, (x, out))
    np.testing.assert_array_equal(x, [*((3 * a)[np.arange(32) ^ 1] + a), 16])
    assert out[:3].tolist() == [256, 260, 260]  # ties go to even
