"""`module.variables`, and 16-bit floats as arguments."""

import warnings

import numpy as np
import pytest
from ml_dtypes import bfloat16

import warpbook as wb
from warpbook.runtime.module import Module
from warpbook.runtime.sources import from_text

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
constexpr int TAPS = 3;
struct Line { float slope; int start; };
static __constant__ float taps[TAPS];
__device__ int calls;
__constant__ short grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
namespace mine { __device__ float2 points[2]; }
__constant__ half gain;
__constant__ Line line;
__constant__ const int fixed[2] = {7, 8};
__device__ int* counter = &calls;

template <int Scale>
__global__ void blur(const float* x, float* y) {
  const int i = threadIdx.x;
  y[i] = Scale * (taps[0] * x[i] + taps[1] * x[i + 1] + taps[2] * x[i + 2]);
  atomicAdd(counter, 1);
}
__global__ void mix(float* y) { *y = line.slope * mine::points[1].y + line.start + float(gain); }
__global__ void halves(const half2* x, half a, const __nv_bfloat16* z, __nv_bfloat16 b, float* y) {
  *y = float(x->y) * float(a) + float(*z) * float(b);
}
"""


def load():
    return Module(from_text(SOURCE, "k.cu"))


def blur(module, scale=1):
    module[f"blur<{scale}>"](1, 2, (np.float32([1, 1, 1, 0]), y := np.zeros(2, np.float32)))
    return y.tolist()


def test_values_reach_every_instantiation_and_come_back(device):
    module = load()
    module.variables["taps"] = [1, 2, 3]
    with warnings.catch_warnings(action="error"):
        assert (blur(module), blur(module, 10), blur(module)) == ([6, 3], [60, 30], [6, 3])
    assert module.variables["calls"] == 6
    assert load().variables["calls"] == 0


@pytest.mark.gpu
def test_values_follow_the_launches_from_device_to_device():
    import cupy

    module = load()
    module.variables["taps"] = cupy.arange(1, 4, dtype="f4")
    for name in ("simulator", "gpu", "simulator", "gpu"):
        with wb.device(name):
            assert blur(module) == [6, 3]
    assert module.variables["calls"] == 8


def test_a_copy_has_the_declared_dtype_and_shape(device):
    variables = load().variables
    assert {name: (value.dtype.str[1:], value.shape) for name, value in variables.items()} == {
        "taps": ("f4", (3,)),
        "calls": ("i4", ()),
        "grid": ("i2", (2, 3)),
        "mine::points": ("f4", (2, 2)),
        "gain": ("f2", ()),
        "line": ("V8", ()),
        "fixed": ("i4", (2,)),
        "counter": ("u8", ()),
    }
    variables["grid"][0, 0] = 9
    assert variables["grid"].tolist() == [[1, 2, 3], [4, 5, 6]]


def test_structs_vectors_and_halves_can_be_set(device):
    module, y = load(), np.zeros(1, np.float32)
    module.variables["line"] = np.array((1.5, 20), "f4,i4")
    module.variables["mine::points"] = np.arange(4.0)[::-1] + 2
    module.variables["gain"] = 0.25
    module["mix"](1, 1, (y,))
    assert y[0] == 23.25


def test_a_constant_that_was_never_set_is_reported(device):
    with pytest.warns(RuntimeWarning, match="`taps`, which was never set") as caught:
        assert blur(load()) == [0, 0]
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("tap", 1, KeyError, "no __constant__ or __device__ variable 'tap'.*taps"),
        ("taps", [1, 2], ValueError, r"`taps` has shape \(3,\), but the value has shape \(2,\)"),
        ("grid", np.ones((3, 2), int), ValueError, "`grid` has shape"),
        ("calls", 1.5, TypeError, "`calls` takes int32, not float64"),
        ("calls", 2**31, ValueError, "2147483648 does not fit"),
        ("gain", 1e5, ValueError, "does not fit"),
        ("line", 3, TypeError, "NumPy value of 8 bytes"),
        ("fixed", [1, 2], TypeError, "it is const"),
        ("counter", 0, TypeError, "it is a pointer"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value, error, message):
    with pytest.raises(error, match=message):
        load().variables[name] = value


def halves():
    return [np.float16([0, 3]), 0.5, np.array([4], bfloat16), 10, np.zeros(1, np.float32)]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {1: np.float16(0.5), 3: bfloat16(10)},
        {2: np.uint16([0x4080]), 3: np.uint16(0x4120)},  # the bits of 4 and of 10
    ],
)
def test_16_bit_floats_are_cast_like_the_others(device, changes):
    args = [changes.get(index, each) for index, each in enumerate(halves())]
    load()["halves"](1, 1, args)
    assert args[-1][0] == 41.5


@pytest.mark.parametrize(
    ("index", "value", "error", "message"),
    [
        (0, np.ones(2, "f4"), TypeError, "`x` has dtype float32, but the kernel takes float16"),
        (2, np.ones(1, "f2"), TypeError, "`z` has dtype float16, but the kernel takes bfloat16"),
        (1, 1e5, ValueError, "`a` is 100000.0, which does not fit float16"),
        (3, "1", TypeError, "`b` takes one bfloat16, not str"),
    ],
)
def test_a_wrong_16_bit_argument_is_refused_by_name(index, value, error, message):
    args = halves()
    args[index] = value
    with pytest.raises(error, match=message):
        load()["halves"](1, 1, args)
