"""The index expressions that readers type into the bank explorer."""

import numpy as np
import pytest

from warpbook.lessons.expression import MAX_LETTERS, lane_addresses

LANE = np.arange(32)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (" 33 * lane + 1 ", 33 * LANE + 1),
        ("threadIdx.x*2", 2 * LANE),
        ("me.lane % WARP", LANE),
        ("lane*33u + 0x1FU;", 33 * LANE + 31),
        ("(unsigned)tid / 2", LANE // 2),
        (
            "lane > 1 && lane < 4 ? 1 : lane == 0 || lane == 1 ? 2 : 0",
            np.array([2, 2, 1, 1] + [0] * 28),
        ),
        ("7", np.full(32, 7)),
        ("lane / 2", LANE // 2),
        ("(lane - 1) % 32", np.roll(LANE, 1)),
        ("lane << 5 | (lane ^ 3) & ~1", LANE << 5 | (LANE ^ 3) & ~1),
        ("1 + (2 if 4 <= lane < 8 else 0)", 1 + 2 * (LANE // 4 == 1)),
        ("+" * (MAX_LETTERS - 4) + "lane", LANE),
    ],
)
def test_an_index_counts_elements_of_the_width(index, expected):
    np.testing.assert_array_equal(lane_addresses(index, 8), 8 * expected)


def test_a_lane_can_be_idle():
    addresses = lane_addresses("lane if lane % 16 < 8 else idle", 16)
    np.testing.assert_array_equal(addresses, np.where(LANE % 16 < 8, 16 * LANE, -1))


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("", "not an expression"),
        ("2 lane", "not an expression"),
        ("lane < 8 ? lane", "A if TEST else idle"),
        ("lane\0", "not an expression"),
        ("2 * l", "`l` is not known"),
        ("threadIdx.y", "not integer arithmetic"),
        ("abs(lane)", "not integer arithmetic"),
        ("'a' * lane", "not integer arithmetic"),
        ("0.5 * lane", "not integer arithmetic"),
        ("9 ** 9 ** 9", "not integer arithmetic"),
        ("idle + 1", "no number"),
        ("32 % lane", "divides by zero for lane 0"),
        ("lane - 1", "is -1 for lane 0"),
        ("1 << 999999999", "0 to 31 bits"),
        ("lane << 30", "32-bit int for lane 2"),
        ("1+" * MAX_LETTERS + "1", "the limit is"),
    ],
    ids=lambda text: repr(text[:20]),
)
def test_anything_else_is_refused_with_its_reason(index, message):
    with pytest.raises(ValueError, match=message):
        lane_addresses(index, 4)
