"""The corpus's matrix, group and barrier kernels give what NumPy says that they should.

A recorded answer shows that the simulator agrees with a GPU, and these that both are right.
"""

import runpy
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.nvrtc

CORPUS = runpy.run_path(str(Path(__file__).with_name("test_corpus.py")))
ID = np.arange(CORPUS["THREADS"])
INTEGERS, _ = CORPUS["inputs"]()
SHAPES = [(16, 16, 16), (32, 8, 16), (8, 32, 16)]


def small(i):
    return (np.asarray(i, np.int64) ** 2 * 2654435761 % 2**32 >> 29) - 3


def wmma_product(m, n, k, orders, dtype=int):
    """`orders` has "C" or "F" for each of A, B and C."""
    memory = small(np.arange(1024))
    a, b = (memory.astype(dtype).astype(int).reshape(32, 32, order=each) for each in orders[:2])
    d = 2 * (a[:m, :k] @ b[:k, :n] + memory.reshape(32, 32, order=orders[2])[:m, :n])
    return list(np.tile(d.ravel(orders[2]).reshape(-1, 64), 3))


def wmma_products(dtype=int):
    cases = zip(SHAPES, ("CCC", "FCF", "CFC"), strict=True)
    return [row for shape, orders in cases for row in wmma_product(*shape, orders, dtype)]


def collectives(labels, running=True):
    """For groups of the threads that have the same label."""
    rows = np.zeros((8, len(ID)), int)
    for label in np.unique(labels):
        members = ID[(labels == label) & running]
        x = small(members)
        results = [np.arange(len(x)), len(x), x.sum(), x.max(), x.cumsum(), x.cumsum() - x]
        rows[:, members] = np.broadcast_arrays(*results, x[1], 4 in x)
    return list(rows)


def planar(first_byte, lines, plane_bytes, size=2):
    """An operand whose lines are two runs of 16 bytes, in planes."""
    runs = first_byte + 16 * np.arange(lines)[:, None, None] + np.c_[[0, plane_bytes]]
    return small(runs // size + np.arange(16 // size)).reshape(lines, -1)


def swizzled(first_byte, lines, pitch, first_run):
    """Of lines `pitch` bytes long. Each 128 bytes have their runs of 16 in another order."""
    line = np.arange(lines)[:, None]
    runs = (first_run + np.arange(2)) ^ (line * pitch // 128 % (pitch // 16))
    starts = first_byte + line * pitch + 16 * runs
    return small(starts[..., None] // 2 + np.arange(8)).reshape(lines, -1)


def corners(d):
    """The registers in which a warpgroup holds a (64, 8) or (64, 16) matrix."""
    thread = ID[:128]
    row, column = thread // 32 * 16 + thread % 32 // 4, thread % 4 * 2
    places = np.ndindex(d.shape[1] // 8, 2, 2)
    return [np.r_[d[row + 8 * i, column + 8 * piece + j], [0] * 64] for piece, i, j in places]


def wgmma_swizzles():
    products = [planar(0, 64, 2048) @ planar(8192 + 48, 8, 512).T]
    for pitch in (128, 64, 32):
        products += [swizzled(0, 64, pitch, pitch // 16 - 2) @ swizzled(8192, 8, pitch, 0).T]
    return [row for product in products for row in corners(product)]


def wgmma_types():
    def product(size=2, n=8, b_type=int):
        return planar(0, 64, 2048, size) @ planar(8192, n, 512, size).astype(b_type).T

    held = np.zeros((64, 16), int)
    places = np.array(corners(np.arange(held.size).reshape(held.shape)))[:, :128]
    held.flat[places] = small(8 * ID[:128] + np.arange(8)[:, None])
    start = np.outer([1, 2, 3, 4], ID < 128)
    halves = np.ascontiguousarray(np.transpose(corners(product(n=16))), np.float16)
    return [
        *start - corners(product()),
        *corners(held @ planar(8192, 8, 512).T),
        *halves.view(np.int32).T,
        *corners(product()),
        *corners(product(size=4)),
        *start + corners(product(size=1, b_type=np.uint8)),
    ]


def matrix_stores():
    tiles = (8 * ID[:, None] + np.arange(8)).reshape(6, 32, 4, 2).swapaxes(1, 2).reshape(6, 4, 8, 8)
    later = tiles.copy()
    later[:, 0] = tiles[:, 0].swapaxes(1, 2)
    words = (np.uint16(each).reshape(-1, 8)[ID ^ 5].view(np.uint32) for each in (tiles, later))
    return [row for each in words for row in each.T]


EXPECTED = {
    "wmma_products_in_shared_memory": [
        *wmma_products() * 3,
        *wmma_product(16, 16, 8, "FFC"),
        *wmma_product(8, 8, 4, "FCF"),
    ],
    "wmma_products_in_global_memory": wmma_products() + wmma_products(np.uint8) + wmma_products(),
    "tiles_of_a_warp": collectives(ID // 32) + collectives(ID // 8),
    "tiles_of_two_warps": collectives(ID // 64),
    "groups_made_while_running": [
        *collectives(ID // 32 * 3 + ID % 64 % 3),
        *collectives(ID // 32 * 2 + (ID % 4 == 0)),
    ],
    "coalesced_group": collectives(ID // 32, running=ID % 2 == 1),
    "groups_and_shared_memory": [INTEGERS[0, ID ^ 60], ID],
    "mbarrier_phases": [0, 1, 1, ID[::-1], 1, 2 * ID[::-1], 1, 3 * ID[::-1]],
    "bulk_copies": [each for row in INTEGERS for each in (1, np.roll(row, 96))],
    "mbarrier_after_copies": [1, INTEGERS[0, ::-1]],
    "wgmma_swizzles": wgmma_swizzles(),
    "wgmma_types": wgmma_types(),
    "wgmma_truncates": [2**23 * (ID < 128)] * 4,
    "matrix_stores": matrix_stores(),
    "election": [np.where(ID % 32, -1, 0)],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_matches_numpy(name):
    found = CORPUS["answers"](name, "simulator")["exact"]
    expected = np.zeros_like(found)
    for row, values in zip(expected, EXPECTED[name], strict=False):
        row[:] = values
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("name", "element"),
    [("fragments_of_bfloats", np.uint16), ("fragments_of_wide_sums", np.uint32)],
)
def test_a_16_by_16_fragment_has_the_layout_of_two_mma_fragments(name, element):
    registers = CORPUS["answers"](name, "simulator")["exact"][: 2 * element().itemsize, :32]
    held = np.ascontiguousarray(registers.T, np.uint32).view(element).T
    expected = corners(np.arange(64 * 32).reshape(64, 32)[:, :16])
    np.testing.assert_array_equal(held, np.array(expected)[:, :32])
