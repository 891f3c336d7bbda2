"""How the Hopper kernels compile, and that they need each of their waits and barriers.

test_tuned.py holds their results to float64, on the simulator too.
"""

import functools
from dataclasses import replace

import numpy as np
import pytest

from warpbook.errors import CompileError, KernelFault
from warpbook.ops.accuracy import relative_error
from warpbook.ops.conv3x3 import reference
from warpbook.ops.plan import ConvShape
from warpbook.ops.tuned import direct, fused, winograd
from warpbook.paths import KERNELS
from warpbook.runtime import devices, sources
from warpbook.runtime.compiler import compile_file, compile_unit
from warpbook.runtime.simulated import watching
from warpbook.simulator import Program

DIRECT = KERNELS / "tuned" / "direct_2_convolve.cu"
FUSED = KERNELS / "tuned" / "fused_2_wgmma.cu"
PRODUCT = KERNELS / "tuned" / "winograd_2_product_wgmma.cu"


@pytest.mark.parametrize(
    ("path", "defines"),
    [
        (DIRECT, {"FORMAT": "NCHW"}),
        (DIRECT, {"FORMAT": "NHWC"}),
        (PRODUCT, {}),
        (FUSED, {"FORMAT": "NCHW", "RUN": fused.LONGEST_RUN}),
        (FUSED, {"FORMAT": "NHWC", "WIDE": True, "RUN": fused.LONGEST_RUN}),
    ],
    ids=["direct-NCHW", "direct-NHWC", "product", "fused-NCHW", "fused-NHWC"],
)
def test_sums_stay_in_registers_and_products_stay_asynchronous(path, defines):
    compiled = compile_file(path, "sm_90a", defines)
    (kernel,) = compiled.entries
    assert "wgmma.mma_async" in compiled.ptx
    assert compiled.resources(kernel).stack_bytes <= 64  # a few addresses may spill
    assert "(C75" not in compiled.log  # ptxas's notices that it had to make wgmma wait


@pytest.mark.parametrize("run", [1, fused.LONGEST_RUN])
def test_the_fused_kernel_starts_with_the_registers_that_it_deals_out(run):
    """With fewer, the multipliers would wait for theirs for ever."""
    compiled = compile_file(FUSED, "sm_90a", {"RUN": run})
    assert compiled.resources("fused_wgmma").registers == 128


def test_a_halo_too_long_for_shared_memory_does_not_compile():
    layer = {"CHANNELS": 16, "FILTERS": 64, "HEIGHT": 224, "WIDTH": 224}
    with pytest.raises(CompileError, match="HALO too long"):
        compile_file(DIRECT, "sm_90a", {**layer, "STRIP": 224, "RUN": 200})


# Shapes and blocks at which every ring goes round, and a block has more than one job.
DIRECT_SHAPE, DIRECT_CUT = ConvShape(n=1, c=40, h=14, w=6, k=8), direct.Cut(strip=6, run=40)
PRODUCT_SHAPE, PRODUCT_CUT = ConvShape(n=1, c=70, h=4, w=4, k=8), winograd.Product(True, 128, 16, 2)
DEFINES = {
    DIRECT: {
        "CHANNELS": 40,
        "FILTERS": 8,
        "HEIGHT": 14,
        "WIDTH": 6,
        "STRIP": 6,
        "RUN": 40,
        "FORMAT": "NCHW",
    },
    FUSED: {"CHANNELS": 40, "FILTERS": 8, "HEIGHT": 14, "WIDTH": 6, "RUN": 10, "FORMAT": "NCHW"},
    PRODUCT: {"BLOCK_TILES": 128, "BLOCK_FILTERS": 16, "STAGES": 2},
}


@functools.cache
def run_on_one_multiprocessor(path):
    """The convolution's error, checked, and the launch of the kernel in `path` before it ran."""
    shape = PRODUCT_SHAPE if path == PRODUCT else DIRECT_SHAPE
    random, launches = np.random.default_rng(0), []
    x = random.standard_normal(shape.input_shape("NCHW"), np.float32)
    w = random.standard_normal(shape.filter_shape("NCHW"), np.float32)
    y = np.full(shape.output_shape("NCHW"), np.nan, np.float32)

    def keep(launch):
        launches.append(launch._replace(args=[arg.copy() for arg in launch.args]))

    with devices.device("simulator", capability=90), pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices.current_device(), "sm_count", 1)
        if path == DIRECT:
            plan = direct.plan(shape, "NCHW", DIRECT_CUT)
        elif path == FUSED:
            plan = fused.plan_wgmma(shape, "NCHW", DEFINES[FUSED]["RUN"])
        else:
            plan = winograd.plan(shape, "NCHW", shape.n, PRODUCT_CUT)
        with devices.checked(), watching(keep):
            plan.run(x, w, y, np.full(plan.workspace_bytes, 0xFF, np.uint8))
    return relative_error(y, reference(x, w)), launches[1]


@pytest.mark.parametrize("path", DEFINES, ids=["direct", "fused", "product"])
def test_a_block_that_takes_many_jobs_is_right_and_has_no_race(path):
    error, _ = run_on_one_multiprocessor(path)
    assert error < 5e-6


WGMMA_WAIT = 'asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");'
# What to take out, text on the line to blame, and words of the message.
REMOVALS = [
    (DIRECT, "shared.filled[step % STAGES].wait(step / STAGES);", "input.take(", "mbarrier"),
    (DIRECT, WGMMA_WAIT, "shares", "wgmma.wait_group"),
    (DIRECT, "sync_at<WARPGROUP>(INPUT_BARRIER + group);", "input.fetch(", "race"),
    (DIRECT, "sync_at<WARPGROUP>(barrier);", "input.take(", "race"),
    (DIRECT, "__syncthreads();", ".wait(", "race|not initialised"),
    (DIRECT, "sync_at<THREADS>(TURN_BARRIER + group);", "product.multiply(", "race"),
    (DIRECT, "if (group == 1) signal_at<THREADS>(TURN_BARRIER);", "", "will ever arrive"),
    (DIRECT, "fence_shared();", "product.multiply(", "fence.proxy.async"),
    (DIRECT, "__syncwarp();  // the stretch", "store_run(", "race"),
    (DIRECT, "__syncwarp();  // and it", "store_run(", "race"),
    (FUSED, "sync_at<PORTERS>(CREW_BARRIER + crew);", "", "race|unwritten"),
    (FUSED, "stage.emptied.wait(step / STAGES - 1);", "", "race|wgmma"),
    (FUSED, "stage.filled.wait(step / STAGES);", "", "race|unwritten"),
    (FUSED, "stage.emptied.arrive();", ".wait(", "never end|will ever arrive"),
    (FUSED, "stage.v.clear_spare_places(thread);", "", "unwritten"),
    (FUSED, "shared.filters_filled[group][turn].wait(step);", "", "mbarrier"),
    (FUSED, "sync_at<MULTIPLIERS>(TURN_BARRIER + group);", "", "race|wgmma"),
    (FUSED, "sync_at<64>(barrier);  // both warps", "trade(", "race|unwritten"),
    (FUSED, "sync_at<64>(barrier);  // both have", "", "race"),
    (FUSED, "fence_shared();", "", "fence.proxy.async"),
    (FUSED, "__syncthreads();", "", "race|not initialised"),
    (FUSED, WGMMA_WAIT, "", "wgmma.wait_group"),
    (PRODUCT, "ring.filled[turn % STAGES].wait(turn / STAGES);", "product.multiply(", "mbarrier"),
    (PRODUCT, "ring.emptied[turn % STAGES].wait(turn / STAGES - 1)", "copy_bulk(", "mbarrier"),
    (PRODUCT, "ring.emptied[turn % STAGES].arrive();", ".wait(", "never end"),
    (PRODUCT, WGMMA_WAIT, "add_slice(", "wgmma.wait_group"),
    (PRODUCT, "__syncthreads();", "", "race|not initialised"),
]


@pytest.mark.parametrize(
    ("path", "removed", "blamed", "words"), REMOVALS, ids=lambda each: getattr(each, "stem", each)
)
def test_each_wait_and_barrier_is_missed_when_removed(path, removed, blamed, words):
    _, launch = run_on_one_multiprocessor(path)
    unit = sources.read_file(path)
    without = {
        name: text.replace(removed, "//" if "//" in removed else "")
        for name, text in unit.resolved.items()
    }
    compiled = compile_unit(replace(unit, resolved=without), "sm_90a", DEFINES[path])
    program, args = Program(compiled.ptx, compiled.sources), [arg.copy() for arg in launch.args]
    with pytest.raises(KernelFault, match=words) as caught:
        program.launch(launch.symbol, launch.grid, launch.block, args, launch.shared_mem)
    assert blamed in compiled.sources[caught.value.file].splitlines()[caught.value.line - 1]
