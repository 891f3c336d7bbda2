"""Signed zeros, and the single rounding of a fused multiply-add."""

from fractions import Fraction

import numpy as np
import pytest

import warpbook as wb

SOURCE = """extern "C" __global__ void apply(const float* x, float* out) {
  const float* v = x + 3 * threadIdx.x;
  asm(CODE : "=f"(out[threadIdx.x]) : "f"(v[0]), "f"(v[1]), "f"(v[2]));
}"""


@pytest.fixture
def apply(tmp_path, device):
    def apply(opcode, *rows):
        operands = ", ".join(f"%{i}" for i in range(len(rows[0]) + 1))
        path = tmp_path / "edge.cu"
        path.write_text(SOURCE.replace("CODE", f'"{opcode}.f32 {operands};"'), encoding="utf-8")
        x = np.array([[*row, 0][:3] for row in rows], np.float32)
        out = np.zeros(len(rows), np.float32)
        wb.load(path)["apply"](1, len(rows), (x, out))
        return out

    return apply


@pytest.mark.parametrize(
    ("opcode", "negative"),
    [("min", [1, 1, 1, 0]), ("max", [0, 0, 1, 0]), ("add.rm", [1, 1, 1, 0])],
)
def test_the_sign_of_a_zero(apply, opcode, negative):
    zeros = apply(opcode, (-0.0, 0.0), (0.0, -0.0), (-0.0, -0.0), (0.0, 0.0))
    assert zeros.view(np.uint32).tolist() == [each << 31 for each in negative]


def nearest_float(exact):
    guess = np.float32(float(exact))
    around = [np.nextafter(guess, np.float32(way)) for way in (-np.inf, np.inf)]
    return min([guess, *around], key=lambda each: abs(Fraction(float(each)) - exact))


@pytest.mark.parametrize(
    ("a", "b", "c"),
    [
        (1 + 2**-12, 1 + 2**-12, 2**-80),
        (1 + 2**-12, 1 + 2**-12, -(2**-80)),
        (-1 - 2**-12, 1 + 2**-12, -(2**-80)),
        (1 + 2**-23, 2**-24 - 2**-47, 1 + 2**-23),
        (2**-75 + 2**-98, 2**-75 - 2**-98, 2**-127 + 2**-149),  # a subnormal result
    ],
)
def test_fma_rounds_once(apply, a, b, c):
    assert apply("fma.rn", (a, b, c))[0] == nearest_float(Fraction(a) * Fraction(b) + Fraction(c))
