"""Whole programs: each kind of thing that stands around a kernel in other people's files."""

import warnings

import numpy as np
import pytest

import warpbook as wb

KERNEL = "__global__ void k(float* y) { *y = 7; }\n"

PROGRAMS = {
    "main": f"""#include <cuda_runtime.h>
        #include "device_launch_parameters.h"
        #include <iostream>
        #include <vector>
        using namespace std;
        {KERNEL}
        vector<float> y(4);
        static float big[1 << 28];
        __host__ __device__ void quit() {{ exit(1); }}
        __host__ void show() {{ cout << "}}" << '{{' << R"(
        #endif }})" << 1'000; }}
        int main() {{ k<<<1, 1>>>(nullptr); show(); }}""",
    "pytorch": f"""#include <torch/extension.h>
        #include <c10/cuda/CUDAException.h>
        #define CHECK(x) TORCH_CHECK(x.is_cuda(), #x " is not on the GPU")
        {KERNEL}
        torch::Tensor run(const torch::Tensor& x) {{
          CHECK(x);
          AT_DISPATCH_FLOATING_TYPES(x.type(), "k", ([&] {{ k<<<1, 1>>>(x.data<scalar_t>()); }}));
          return x;
        }}
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("run", &run); }}
        TORCH_LIBRARY(mine, m) {{ m.def("run", run); }}""",
    "cublas_brings_half": """#include <cublas_v2.h>
        static cublasHandle_t handle;
        const cublasComputeType_t mode = CUBLAS_COMPUTE_32F;
        __global__ void k(float* y) { *y = __half2float(half(7)); }""",
    "thrust": f"""#include <thrust/device_vector.h>
        typedef thrust::device_vector<float> Floats;
        struct Twice : thrust::unary_function<float, float> {{
          __host__ __device__ float operator()(float x) const {{ return 2 * x; }}
        }};
        {KERNEL}""",
    "classes": """#include <chrono>
        #include <ostream>
        #define BOTH __host__ __device__
        class Timer {
         public:
          Timer() : start{std::chrono::steady_clock::now()}, laps(0) { cudaEventCreate(&event); }
          ~Timer();
         private:
          std::chrono::steady_clock::time_point start;
          cudaEvent_t event;
          int laps;
        } timer;
        Timer::~Timer() { cudaEventDestroy(event); }
        struct __align__(8) Point {
          float x, y;
          BOTH Point(float x, float y) : x{x}, y{y} {}
          Point(const char* text) : x(atof(text)), y(0) {}
          BOTH float sum() const { return x + y; }
          void print(std::ostream& out) const { out << x; }
          ~Point() = default;
        };
        std::ostream& operator<<(std::ostream& out, const Point& p) { return out << p.x; }
        __global__ void k(float* y) { *y = Point(3, 4).sum(); }""",
    "unmarked_helpers": """#include <stdio.h>
        constexpr int up(int a, int b) { return (a + b - 1) / b; }
        constexpr int SIX = up(11, 2);
        float one() { return 1; }
        float more(float x) { return x + one(); }
        void y() { fprintf(stderr, "a host function with the name of a parameter"); }
        __global__ void k(float* y) { *y = more(SIX); }""",
    "conditions": """#include <stdio.h>
        #ifdef __cplusplus
        extern "C" {
        #endif
        #ifdef _WIN32
        #include <windows.h>
        void pause(DWORD time) {
        #else
        #ifndef __linux__
        #error Unsupported system
        #endif
        #include <unistd.h>
        void pause(useconds_t time) {
        #endif
        #define SEVEN 7
        #pragma omp parallel for
          for (int i = 0; i < 2; ++i) usleep(time);
        }
        #if CUDART_VERSION < 9000
        __global__ void k(float* y) { *y = 0;
        #else
        __global__ void k(float* y) { *y = SEVEN;
        #endif
        }
        #ifdef __cplusplus
        }
        #endif""",
    "macros": """#include <stdlib.h>
        #define TESTS <gtest/gtest.h>
        #include TESTS
        #define M_PI 3.14
        #pragma comment(lib, "gtest")
        #define MAIN int main() { exit(0); }
        #define BOTH(name, value) \\
          __global__ void name(float* y) { *y = value; } \\
          void launch_##name(float* y) { name<<<1, 1>>>(y); }
        REGISTER_SUITE(kernels)
        MAIN
        BOTH(k, 7)
        TEST(kernels, run) { launch_k(0); }""",
    "launchers": """#include <stdexcept>
        namespace mine { inline namespace v1 {
        template <class T, int N = 2> __global__ void __launch_bounds__(32) fill(T* y) { *y = N; }
        template <class T> void launch(T* y, cudaStream_t s = 0) { fill<<<1, 1, 0, s>>>(y); }
        template void launch<float>(float*, cudaStream_t);
        auto later = [](float* y) { throw std::runtime_error("no"); };
        }}
        __global__ void k(float* y) { *y = 7; } int main() { each(4, [] __device__(int) {}); }""",
    "numbers_without_headers": """__global__ void k(float* y) {
          constexpr float lowest = -INFINITY;
          const uint a = INT_MAX >> 29;
          register int32_t b = int(M_PI);
          *y = fmaxf(lowest, a + b) + (FLT_MAX > 3e38f) + (uint8_t(256) != isnan(NAN) - 1);
        }""",
    "std": """#include <algorithm>
        #include <cmath>
        #include <limits>
        using namespace std;
        __global__ void k(float* y) {
          static_assert(std::is_same_v<uint, std::uint32_t>);
          const float top = std::min(numeric_limits<float>::infinity(), std::sqrt(9.0f));
          *y = top + sqrt(4) + pow(2.0f, 1.0) * min(1, 2);
        }""",
}


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "k.cu").write_text(text, encoding="utf-8")
        return wb.load(tmp_path / "k.cu", **options)

    return load


def result(kernel):
    kernel(1, 1, (y := np.zeros(1, np.float32),))
    return y[0]


@pytest.mark.parametrize("kind", PROGRAMS)
def test_host_code_is_passed_over_in_silence(load, kind):
    with warnings.catch_warnings(action="error"):
        module = load(PROGRAMS[kind])
    assert result(module["k"]) == 7 and not module.variables


def test_a_program_runs_on_either_device_and_keeps_its_lines(device, load):
    module = load(
        "#include <iostream>\nint main() {\n  std::cout << 1;\n}\n"
        "__global__ void k(float* y) {\n  y[threadIdx.x] = VALUE;\n}",
        defines={"VALUE": "M_PI"},
    )
    assert result(module["k"]) == np.float32(np.pi)
    with wb.device("simulator"), pytest.raises(wb.KernelFault, match="= VALUE") as caught:
        module["k"](1, 2, (np.zeros(1, np.float32),))
    assert caught.value.line == 6


def test_a_template_that_only_the_host_launches_is_found(load):
    module = load(PROGRAMS["launchers"])
    assert result(module["mine::fill<float, 5>"]) == 5
    with pytest.raises(KeyError, match=r"give its arguments.*template <class T, int N = 2>"):
        module["mine::fill"]
    with pytest.raises(KeyError, match=r"not marked __global__. Its kernels: k, fill<\.\.\.>"):
        module["main"]


@pytest.mark.nvrtc
def test_type_traits_come_from_cudas_own_library(load):
    module = load("""#include <type_traits>
        __global__ void k(float* y) { *y = std::conditional_t<true, int, float>(7.5); }""")
    assert result(module["k"]) == 7


@pytest.mark.nvrtc
def test_headers_beside_a_program_may_be_mixed_too(load, tmp_path):
    (tmp_path / "helpers.h").write_text(  # cooperative groups has a file of this name
        "#pragma once\n#include <fstream>\nvoid save() { std::ofstream out; }\n#define SIX 6",
        encoding="utf-8",
    )
    module = load("""#include <helpers.h>
        #include <cooperative_groups.h>
        namespace cg = cooperative_groups;
        __global__ void k(float* y) { *y = SIX + cg::this_thread_block().size(); }""")
    assert result(module["k"]) == 7


def test_a_file_that_needs_no_help_may_define_the_standard_names(load):
    module = load("""constexpr float M_PI = 3; typedef short uint;
        __global__ void k(float* y) { *y = M_PI + 2 * sizeof(uint); }""")
    assert result(module["k"]) == 7


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (
            "#include <vec.h>\n__global__ void k(vec* y) {}",
            2,
            r"k.cu\(1\): the header vec.h was not",
        ),
        (
            "#include <torch/torch.h>\n__global__ void k(at::Half* y) {}",
            2,
            "declare: <torch/torch.h>",
        ),
        (
            "#include <vector>\n__global__ void k() { std::vector<int> v; }",
            2,
            "Of <vector>, device",
        ),
        ("__global__ void j() {}\n__global__ void k() { j<<<1, 1>>>(); }", 2, "from Python"),
        ("const int N = 3 2;\n__global__ void k(int* y) { *y = N; }", 1, "expected"),
        ("__global__ void k(int* y) { *y = 1; }\ny[1] = 2; }", 2, "error"),
        (f"{KERNEL}static_assert(sizeof(int) == 3);", 2, "static assertion"),
        (f"{KERNEL}__device__ int idle() {{ return typo; }}", 2, "typo"),
        ("__globl__ void k() {}", 1, "no function that is marked __global__"),
        (
            "int f(double) { return 1; }\nint f(int) { return typo; }\n"
            "__global__ void k(int* y) { *y = f(1); }",
            2,
            "typo",
        ),
        (
            "struct S { int x;\nS() : x(typo) {} };\n__global__ void k(int* y) { S s; *y = s.x; }",
            2,
            "typo",
        ),
    ],
)
def test_an_error_that_concerns_device_code_is_never_passed_over(load, text, line, message):
    with pytest.raises(wb.CompileError, match=message) as caught:
        load(f"{text}\nint main() {{ host_only(); }}")
    assert caught.value.line == line


def test_ignore_leaves_out_one_check(load):
    racy = "__global__ void k(int* y) { __shared__ volatile int s; s = threadIdx.x; *y = 1; }"
    y = np.zeros(1, np.int32)
    with pytest.raises(wb.KernelFault) as caught:
        load(racy)["k"](1, 64, (y,))
    load(racy, ignore=[caught.value.kind])["k"](1, 64, (y,))
    assert y[0] == 1
    with pytest.raises(ValueError, match="shared_race"):
        load(racy, ignore=["races"])
