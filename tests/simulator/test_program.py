"""Arguments, variables, output and errors of a simulated launch."""

import collections
import itertools
import math
import signal

import numpy as np
import pytest

from warpbook.errors import KernelFault
from warpbook.runtime.compiler import compile_file, compile_source
from warpbook.simulator import LaunchTooLarge, Program, budget, limits, program

ONE, WARP = (1, 1, 1), (32, 1, 1)
SOURCE = r"""
#define KERNEL extern "C" __global__ void
struct Line { float slope; short offsets[3]; };
__constant__ int step = 2;
__device__ int total;

KERNEL copy(const float* from, float* to, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = from[i];
}
KERNEL copy4(const float4* from, float4* to) { *to = *from; }
KERNEL relay(volatile int* a, volatile int* b, int* out) {
  *a = 5;
  out[0] = *b;
  out[1] = a == b;
}
KERNEL evaluate(Line line, float* y) { y[threadIdx.x] = line.slope + line.offsets[threadIdx.x]; }
KERNEL count() { atomicAdd(&total, step); }
KERNEL increment(int* x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
KERNEL say(double x) {
  printf("%d: %5.2f %s %c %#x %lld %u %*d%%\n",
         threadIdx.x, x, "hi", 'A', 255, -1LL << 40, -1, 3, 7);
}
KERNEL forever(int* x, int stride) {
  for (int i = 0; i != 7; i += stride) atomicAdd(x, i);  // endless
}
KERNEL unknown(int* x) { asm volatile("vadd4.s32.s32.s32 %0, %0, %0, %0;" : "+r"(*x)); }
__device__ int descend(int n) { return n ? 1000 / descend(n - 1) + 1 : 1; }
KERNEL deep(int* x) { *x = descend(*x); }
KERNEL wander(int* x) {
  int steps = 0;
  for (int n = x[threadIdx.x]; n != 1; ++steps) {
    if (__builtin_expect(steps > 100, 0)) break;
    n = n % 2 ? 3 * n + 1 : n / 2;
  }
  x[threadIdx.x] = steps;
}
KERNEL reverse(float* x) {
  __shared__ float tile[40];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < 3) x[threadIdx.x] = tile[39 - threadIdx.x];
}
"""


def line_of(text):
    return next(i for i, line in enumerate(SOURCE.splitlines(), 1) if text in line)


@pytest.fixture
def module():
    compiled = compile_source(SOURCE)
    return Program(compiled.ptx, compiled.sources)


def test_a_grid_of_many_batches_with_blocks_that_are_not_whole_warps(module):
    source = np.arange(3 * program.BATCH_THREADS, dtype=np.float32)
    target = np.zeros_like(source)
    module.launch("copy", (1000, 1, 1), (50, 1, 1), [source, target, np.int32(len(source))])
    np.testing.assert_array_equal(target, source)


def test_fortran_order_is_passed_as_it_lies_in_memory(module):
    source = np.arange(6, dtype=np.float32)
    target = np.zeros((2, 3), np.float32, order="F")
    module.launch("copy", ONE, WARP, [source, target, np.int32(6)])
    np.testing.assert_array_equal(target, [[0, 2, 4], [1, 3, 5]])


def test_empty_arrays_and_null_pointers_fault_only_when_used(module):
    args = [np.zeros(0, np.float32), np.uint64(0)]
    module.launch("copy", ONE, WARP, [*args, np.int32(0)])
    with pytest.raises(KernelFault, match=r"element 0 of args\[0\], which has 0"):
        module.launch("copy", ONE, WARP, [*args, np.int32(1)])


def test_a_read_only_array_can_be_read_but_not_written(module):
    frozen, free = np.ones(4, np.float32), np.zeros(4, np.float32)
    frozen.flags.writeable = False
    module.launch("copy", ONE, WARP, [frozen, free, np.int32(4)])
    assert free.all()
    with pytest.raises(KernelFault, match=r"args\[1\], which is read-only"):
        module.launch("copy", ONE, WARP, [free, frozen, np.int32(4)])


def test_a_view_keeps_its_alignment_and_its_own_bounds(module):
    buffer = np.arange(16, dtype=np.float32)
    start = -buffer.ctypes.data % 16 // 4
    aligned, skewed = buffer[start : start + 4], buffer[start + 5 : start + 9]
    with pytest.raises(KernelFault, match="4 bytes past a multiple of 16"):
        module.launch("copy4", ONE, ONE, [skewed, aligned])
    with pytest.raises(KernelFault, match="element 4 of"):
        module.launch("copy", ONE, WARP, [skewed, buffer, np.int32(5)])
    module.launch("copy", ONE, WARP, [skewed, aligned, np.int32(4)])
    np.testing.assert_array_equal(aligned, skewed)


def test_arguments_that_overlap_see_each_others_writes(module):
    x, out = np.zeros(2, np.int32), np.zeros(2, np.int32)
    module.launch("relay", ONE, ONE, [x, x, out])
    assert out.tolist() == [5, 1]
    x[:] = out[:] = 0
    module.launch("relay", ONE, ONE, [x, x[:1], out])
    assert out[0] == 5


def test_a_struct_is_passed_by_value(module):
    layout = np.dtype([("slope", "f4"), ("offsets", "i2", 3)], align=True)
    y = np.zeros(3, np.float32)
    module.launch("evaluate", ONE, (3, 1, 1), [np.array((0.5, [1, -2, 3]), layout)[()], y])
    assert y.tolist() == [1.5, -1.5, 3.5]


def test_variables_last_from_launch_to_launch(module):
    module.launch("count", ONE, WARP, [])
    module.variable("step").view(np.int32)[0] = 10
    module.launch("count", ONE, WARP, [])
    assert module.variable("total").view(np.int32)[0] == 32 * (2 + 10)


def test_printf(module, capsys):
    module.launch("say", ONE, (2, 1, 1), [np.float64(math.pi)])
    rest = f":  3.14 hi A 0xff {-1 << 40} 4294967295   7%"
    assert capsys.readouterr().out.splitlines() == [f"0{rest}", f"1{rest}"]


def test_an_unknown_instruction_is_named_with_its_line(module):
    with pytest.raises(KernelFault, match=r"does not support the instruction `vadd4\.s32") as error:
        module.launch("unknown", ONE, ONE, [np.zeros(1, np.int32)])
    assert error.value.line == line_of("vadd4")


def test_a_fault_in_a_header_is_blamed_on_the_calling_line(tmp_path):
    folder = tmp_path / "déjà vu"
    folder.mkdir()
    (folder / "get.cuh").write_text("__device__ int get(int* p) { return *p; }", encoding="utf-8")
    text = '#include "get.cuh"\nextern "C" __global__ void k(int* x) {\n  *x = get(x + 1);\n}'
    (folder / "né.cu").write_text(text, encoding="utf-8")
    compiled = compile_file(folder / "né.cu")
    with pytest.raises(KernelFault, match=r"get\.cuh:1, called from né\.cu:3") as error:
        Program(compiled.ptx, compiled.sources).launch("k", ONE, ONE, [np.zeros(1, np.int32)])
    assert (error.value.file, error.value.line) == ("né.cu", 3)
    assert "*x = get(x + 1);" in str(error.value)


def test_recursion_that_is_too_deep_is_stopped(module):
    with pytest.raises(KernelFault, match="Does the recursion ever end"):
        module.launch("deep", ONE, ONE, [np.array([1000], np.int32)])


def run_forever(module):
    module.launch("forever", ONE, WARP, [np.zeros(1, np.int32), np.int32(2)])


def test_the_instruction_budget_stops_an_endless_loop(module):
    with limits(instructions=1000), pytest.raises(KernelFault, match=r"after 1,0\d\d") as error:
        run_forever(module)
    assert error.value.line == line_of("endless")


def test_the_budget_can_come_from_the_environment(module, monkeypatch):
    monkeypatch.setenv("WARPBOOK_MAX_INSTRUCTIONS", "2e3")
    with pytest.raises(KernelFault, match=r"after 2,0\d\d"):
        run_forever(module)
    monkeypatch.setenv("WARPBOOK_MAX_INSTRUCTIONS", "many")
    with pytest.raises(ValueError, match="WARPBOOK_MAX_INSTRUCTIONS must be a positive number"):
        run_forever(module)


def test_by_default_processor_time_stops_a_loop_of_slow_instructions(module, monkeypatch):
    monkeypatch.setattr(budget.time, "thread_time", itertools.count().__next__)
    with pytest.raises(KernelFault, match=r"still running after \d{2,3} instructions"):
        run_forever(module)


class Listener:
    def __init__(self):
        self.heard = collections.defaultdict(list)

    def __getattr__(self, event):
        return lambda *args: self.heard[event].append(args)


def test_ctrl_c_stops_a_launch_and_the_next_one_works(module):
    listener = Listener()
    listener.access = lambda *_: signal.default_int_handler(signal.SIGINT, None)
    x = np.zeros(32, np.int32)
    with pytest.raises(KeyboardInterrupt):
        module.launch("forever", ONE, WARP, [x.copy(), np.int32(2)], observer=listener)
    module.launch("increment", ONE, WARP, [x])
    assert (x == 1).all()


def test_a_launch_that_is_too_large_is_refused_and_leaves_its_arrays_alone(module, monkeypatch):
    monkeypatch.setattr(budget.time, "thread_time", itertools.count(step=100).__next__)
    x = np.zeros(4 * program.BATCH_THREADS, np.int32)
    geometry = (len(x) // 256, 1, 1), (256, 1, 1)
    with pytest.raises(LaunchTooLarge, match=r"about 400 s.*WARPBOOK_MAX_SECONDS=inf"):
        module.launch("increment", *geometry, [x])
    assert not x.any()
    with limits(seconds=math.inf):
        module.launch("increment", *geometry, [x])
    assert (x == 1).all()


def test_an_observer_hears_lanes_addresses_and_barriers(module):
    listener = Listener()
    module.launch(
        "reverse",
        (2, 1, 1),
        (40, 1, 1),
        [np.ones(40, np.float32)],
        observer=listener,
        ignore=["global_race"],
    )
    heard = listener.heard
    assert heard["batch"] == [(range(2),)]
    assert heard["finish"] == [()]
    ((_, passing),) = heard["barrier"]
    assert passing.sum(axis=1).tolist() == [32, 8, 32, 8]

    accesses = [access for _, access in heard["access"]]
    assert [f"{access.op} {access.space}" for access in accesses] == [
        "load global",
        "store shared",
        "load shared",
        "store global",
    ]
    tile = heard["launch"][0][0].shared_arrays["tile"]
    assert accesses[2].addresses[2, :4].tolist() == [tile[156], tile[152], tile[148], -1]
    last_store = heard["access"][-1][0]
    assert last_store.locations[0].line == line_of("39 - threadIdx.x")
    assert [active.sum() for each, active in heard["instruction"] if each is last_store] == [6]


def test_a_warp_that_diverged_runs_what_follows_together_again(module):
    listener, x = Listener(), np.arange(1, 33, dtype=np.int32)
    module.launch("wander", ONE, WARP, [x], observer=listener)
    ((_, access),) = [heard for heard in listener.heard["access"] if heard[1].op == "store"]
    assert (access.addresses >= 0).all()
    assert x[:6].tolist() == [0, 1, 7, 2, 5, 8]
