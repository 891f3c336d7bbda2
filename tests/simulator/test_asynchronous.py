"""Each mistake with an mbarrier, a bulk copy or a wgmma is a fault at its line."""

from pathlib import Path

import numpy as np
import pytest

import warpbook as wb
from warpbook.runtime.compiler import compile_source
from warpbook.simulator import Program

TEXT = (Path(__file__).parent / "faulty" / "pipeline.cu").read_text(encoding="utf-8")
B = np.random.default_rng(0).integers(-9, 9, (3, 2, 8, 8)).astype(np.float16)
READ = 'asm volatile("mov.f32 %0, d100;" : "=f"(sums[0]));'
LEAVE_ONE = 'asm volatile("wgmma.wait_group.sync.aligned 1;");'


def line_of(name):
    return 1 + TEXT[: TEXT.index(f"// {name}\n")].count("\n")


def run(old="", new="", **options):
    assert old in TEXT
    compiled = compile_source(TEXT.replace(old, new), "pipeline.cu", "sm_90a")
    out = np.zeros((3, 128), np.float32)
    Program(compiled.ptx, compiled.sources).launch(
        "pipeline", (1, 1, 1), (160, 1, 1), [B, out], **options
    )
    return out


CORRECT = {
    "as it is": ("", ""),
    "one waits, and a barrier tells the rest": (
        "filled.wait(turn);",
        "if (t == 0) filled.wait(turn); sync_at<WARPGROUP>(1);",
    ),
    "one lane arrives for its warp": (
        "emptied.arrive();",
        "__syncwarp(); if (t % 32 == 0) for (int i = 0; i < 32; ++i) emptied.arrive();",
    ),
    "the bytes are expected after the copy": (
        "filled.arrive_and_expect(sizeof(b));",
        "for (int i = 0; i < 1; ++i, filled.arrive_and_expect(sizeof(b)))",
    ),
    "rows that nothing wrote reach no stored sum": (
        "(t < WARPGROUP) a[",
        "(t % 16 < 8 && t < 128) a[",
    ),
    "registers are shared out": (
        "float sums[4];",
        'float sums[4]; asm("setmaxnreg.inc.sync.aligned.u32 232;");',
    ),
}


@pytest.mark.parametrize("case", CORRECT)
def test_correct_pipelines_pass(case):
    expected = B.sum(axis=(1, 3))[:, np.arange(128) % 4 * 2]
    np.testing.assert_array_equal(run(*CORRECT[case]), expected)


# What to replace, with what, the line to blame, and words of the message.
MISTAKES = {
    "no wait for the copy": ("filled.wait(turn);", "", "multiply", "mbarrier"),
    "one warp does not wait": (
        "filled.wait(turn);",
        "if (t < 96) filled.wait(turn);",
        "multiply",
        "mbarrier",
    ),
    "the wrong parity": ("filled.wait(turn)", "filled.wait(0)", "multiply", "race|mbarrier"),
    "no wait for the stage": ("if (turn > 0) emptied.wait(turn - 1);", "", "copy", "mbarrier"),
    "no wait for the product": ("product.finish(sums);", READ, "use", "wgmma.wait_group"),
    "a wait that leaves it": ("product.finish(sums);", LEAVE_ONE + READ, "use", "too many groups"),
    "no commit": ("product.commit();", "", "use", "never committed"),
    "a store to an operand in use": (
        "product.commit();",
        "product.commit(); a[0][t % 64].x = 0;",
        "",
        "still be reading",
    ),
    "no fence": ("fence_shared();", "", "multiply", "fence.proxy.async"),
    "no barrier after init": ("__syncthreads();", "", "expect", "race|not initialised"),
    "no init": ("filled.init(1), ", "", "expect", "not initialised"),
    "too few arrive": (
        "emptied.init(WARPGROUP)",
        "emptied.init(160)",
        "reuse",
        "lacks 32 of its 160",
    ),
    "too many arrive": (
        "emptied.init(WARPGROUP)",
        "emptied.init(4)",
        "arrive",
        "Too many arrivals",
    ),
    "more bytes expected": ("expect(sizeof(b))", "expect(272)", "wait", "never end.*16 bytes more"),
    "fewer bytes expected": ("expect(sizeof(b))", "expect(128)", "wait", "128 bytes fewer"),
    "an odd size": ("turn, 256,", "turn, 250,", "copy", "multiple of 16"),
    "past the target": ("copy_bulk(b,", "copy_bulk(b + 1,", "copy", "Out-of-bounds.*`b`"),
    "past the source": ("16 * turn,", "16 * turn + 1,", "copy", "Out-of-bounds read"),
    "a descriptor past the array": (
        "planar(b, 128)",
        "planar(b, 256)",
        "multiply",
        "Out-of-bounds",
    ),
    "a row that nothing wrote": ("(t < WARPGROUP) a[", "(t < 100) a[", "multiply", "unwritten"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_is_blamed_on_its_line(case):
    old, new, name, words = MISTAKES[case]
    with pytest.raises(wb.KernelFault, match=words) as caught:
        run(old, new)
    assert caught.value.line == (line_of(name) if name else line_of("multiply") + 1)


def test_a_stage_given_back_before_the_product_is_done_is_a_race():
    early = TEXT.replace("emptied.arrive();", "").replace(
        "product.commit();", "emptied.arrive(); product.commit();"
    )
    with pytest.raises(wb.KernelFault, match=r"write after read.*wgmma") as caught:
        run(TEXT, early)
    assert caught.value.line == line_of("copy")


def test_unchecked_a_copy_that_is_not_waited_for_has_not_landed():
    hasty = TEXT.replace("filled.wait(turn);", "").replace("TURNS = 3", "TURNS = 1")
    assert np.isnan(run(TEXT, hasty, check=False)[0]).all()


def test_unchecked_a_wait_that_cannot_end_is_still_a_fault():
    with pytest.raises(wb.KernelFault, match="never end"):
        run("expect(sizeof(b))", "expect(272)", check=False)
