from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

import warpbook as wb
from warpbook.runtime.devices import current_device
from warpbook.simulator import trace as tracer

SOURCE = Path(__file__).with_name("traced.cu")


@pytest.fixture(scope="module")
def module():
    return wb.load(SOURCE)


def floats(count):
    return np.arange(count, dtype=np.float32)


def traced(kernel, grid, block, *args, **options):
    with wb.trace(**options) as launches:
        kernel(grid, block, args)
    (launch,) = launches
    return launch


def transposed(module, pitch, grid=(3, 2), **options):
    size = 1024 * grid[0] * grid[1]
    return traced(module["transpose"], grid, (32, 32), floats(size), floats(size), pitch, **options)


@pytest.mark.parametrize(
    ("stride", "shift", "touched", "needed"),
    [(1, 0, 4, 4), (1, 1, 5, 4), (2, 0, 8, 4), (8, 0, 32, 4), (0, 0, 1, 1), (-1, 1023, 4, 4)],
)
def test_sectors_touched_and_needed(module, stride, shift, touched, needed):
    totals = traced(module["gather"], 3, 64, floats(2048), floats(192), stride, shift, 192).totals
    assert (totals.global_loads, totals.global_stores) == (6, 6)
    assert (totals.load_sectors, totals.load_sectors_needed) == (6 * touched, 6 * needed)
    assert (totals.store_sectors, totals.store_sectors_needed) == (24, 24)


def test_idle_lanes_and_warps_cost_nothing(module):
    launch = traced(module["gather"], 1, 128, floats(41), floats(41), 1, 0, 41)
    assert (launch.totals.global_loads, launch.totals.load_sectors) == (2, 4 + 2)
    assert launch.opcodes()["ld.global.f32"] == 2
    assert launch.opcodes()["ret"] == 4
    assert launch.access("in[i", warp=1).offsets.tolist() == [*range(128, 164, 4)] + [-1] * 23
    assert launch.accesses(warp=2) == []


@pytest.mark.parametrize(("pitch", "each"), [(32, 32), (33, 1)])
def test_wavefronts_and_barriers(module, pitch, each):
    launch, warps = transposed(module, pitch), 6 * 32
    column = launch.counts("turned = tile")
    assert (column.load_wavefronts, column.load_wavefronts_ideal) == (warps * each, warps)
    assert launch.counts("tile[y * pitch").store_wavefronts == warps
    assert launch.totals.barriers == 6
    assert launch.access("turned = tile").cost == (each, 1, each)


def test_blocks_that_differ_are_each_counted(module):
    assert traced(module["uneven"], 6, 32, floats(1)).totals.wavefronts == 1 + 2 + 4 + 8 + 16 + 32


def test_the_lines_add_up_to_the_totals(module):
    launch = transposed(module, 32)
    lines = np.sum([astuple(counts) for counts in launch.by_line().values()], axis=0)
    assert tuple(lines) == astuple(launch.totals)
    assert launch.opcodes().total() == launch.totals.instructions


def test_a_line_is_found_by_number_or_by_text(module):
    launch = transposed(module, 32)
    number = SOURCE.read_text(encoding="utf-8").splitlines().index("  __syncthreads();") + 1
    assert (
        launch.counts(number)
        == launch.counts("__syncthreads")
        == launch.counts(number, SOURCE.name)
    )
    assert (launch.counts(number).instructions, launch.counts(number).barriers) == (6 * 32, 6)


def test_addresses_by_warp_and_block(module):
    launch = transposed(module, 33, blocks=[(1, 1), -1])
    load = launch.access("= in[first", space="global", warp=5, block=4)
    assert (load.array, load.op, load.width) == ("args[0]", "load", 4)
    np.testing.assert_array_equal(load.offsets, 4 * (4 * 1024 + 5 * 32 + np.arange(32)))
    column = launch.access("turned = tile", warp=7, block=(2, 1))
    assert column.array == "tile"
    np.testing.assert_array_equal(column.offsets, 4 * (33 * np.arange(32) + 7))


def test_a_grid_of_several_batches_is_counted_whole_and_sampled_at_its_end(module):
    n = 50 * 1024
    launch = traced(module["gather"], 50, 1024, floats(n), floats(n), 1, 0, n)
    assert launch.totals.load_sectors == n // 8
    assert launch.access(op="store", block=-1, warp=31).offsets[-1] == 4 * (n - 1)
    with pytest.raises(ValueError, match=r"blocks \[0, 49\] only.*blocks=\[7\]"):
        launch.access(block=7)


def test_occurrences_follow_a_loop_and_atomics_count_as_stores(module):
    launch = traced(module["walk"], 1, 32, floats(320), floats(1), 10)
    assert [each.offsets[0] for each in launch.accesses("sum +=")] == list(range(0, 1280, 128))
    assert launch.access("sum +=", occurrence=-1).offsets[0] == 9 * 128
    added = launch.counts("atomicAdd")
    assert (added.atomics, added.global_stores, added.store_sectors) == (1, 1, 1)


def test_a_long_launch_keeps_all_its_counts_and_only_its_first_addresses(module, monkeypatch):
    monkeypatch.setattr(tracer, "SAMPLE_BYTES", 4096)
    launch = traced(module["walk"], 1, 32, floats(3200), floats(1), 100)
    assert launch.totals.global_loads == 100
    assert 0 < len(launch.accesses()) <= 4096 / 256
    for occurrence in (99, -1):
        with pytest.raises(ValueError, match="whose addresses were kept"):
            launch.access("sum +=", occurrence=occurrence)


def test_local_memory_is_counted(module):
    launch = traced(module["pick"], 1, 32, np.zeros(32, np.int32), floats(48))
    assert launch.counts("= table[index").local_loads == 1
    assert launch.totals.local_stores > 0


@pytest.mark.parametrize(("pitch", "each"), [(1, 4), (8, 32)])
def test_cp_async_and_ldmatrix_are_charged_to_their_callers(module, pitch, each):
    words = np.zeros(128, np.uint32)
    launch = traced(module["staged"], 1, 32, words, np.zeros(32, np.uint32), pitch)
    copy, load = launch.counts("copy_async<16>"), launch.counts("load_matrices(fragment")
    assert (copy.load_sectors, copy.store_wavefronts, copy.store_wavefronts_ideal) == (16, each, 4)
    assert (load.load_wavefronts, load.load_wavefronts_ideal) == (each, 4)
    assert {location.file for location in launch.by_line()} == {SOURCE.name}


def test_each_launch_of_an_operation_gets_a_record_on_any_device(device):
    x, w = device.xp.ones((1, 2, 4, 4), np.float32), device.xp.ones((3, 2, 3, 3), np.float32)
    with wb.trace() as launches:
        assert current_device().name == "simulator"
        y = wb.conv3x3(x, w, "direct")
        wb.conv3x3(x, w, "direct")
    assert current_device() is device
    assert type(y) is type(x) and float(y[0, 0, 1, 1]) == 18
    wb.conv3x3(x, w, "direct")
    assert [launch.kernel for launch in launches] == ["conv3x3_direct"] * 2


def test_a_raw_launch_updates_the_devices_arrays(device):
    source, out = device.xp.arange(64, dtype=np.float32), device.xp.zeros(32, np.float32)
    launch = traced(wb.load(SOURCE)["gather"], 1, 32, source, out, 2, 0, 32)
    assert out.tolist() == list(range(0, 64, 2))
    assert launch.totals.load_sectors == 8


def test_traces_nest(module):
    with wb.trace() as outer:
        transposed(module, 32, grid=(1, 1))
        inner = transposed(module, 33, grid=(1, 1))
    assert len(outer) == 2
    assert outer[1].totals == inner.totals != outer[0].totals


def test_checks_stay_as_they_were_and_a_stopped_launch_says_so(module):
    racing = (1, (32, 32), (floats(1024), floats(1024), 1))  # the rows of the tile overlap
    with wb.trace() as launches:
        wb.load(SOURCE, check=False)["transpose"](*racing)
        with pytest.raises(wb.KernelFault):
            module["transpose"](*racing)
    assert [launch.finished for launch in launches] == [True, False]
    assert "stopped before its end" in str(launches[1])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"line": 1}, ValueError, "Line 1 of traced.cu has no code. These have: 12, "),
        ({"line": "no such text"}, ValueError, "holds 'no such text'"),
        ({"line": 1.5}, TypeError, "a number or a piece of text"),
        ({"line": 1, "file": "other.cu"}, ValueError, "must be one of .*traced.cu"),
        ({"warp": 32}, ValueError, "warps 0 to 31"),
        ({"block": (0, 1)}, ValueError, r"the grid is \(1, 1, 1\)"),
        ({"block": "first"}, TypeError, "block is 'first'"),
        ({"space": "registers"}, ValueError, "one of global, shared"),
        ({"line": "turned = tile", "occurrence": 1}, ValueError, "made 1 accesses"),
        ({"space": "local"}, ValueError, "made 0 local accesses"),
    ],
)
def test_a_bad_choice_names_its_cause(module, arguments, error, message):
    with pytest.raises(error, match=message):
        transposed(module, 33, grid=(1, 1)).access(**arguments)


@pytest.mark.parametrize("blocks", [3, "all", [1.0], [(0, 0, 0, 0)]])
def test_bad_blocks_are_refused(blocks):
    with pytest.raises(TypeError, match="blocks is"), wb.trace(blocks):
        pass


@pytest.mark.parametrize(
    ("spread", "lanes", "turns"), [(1, 32, 32), (32, 32, 1), (5, 32, 7), (2, 8, 4), (32, 8, 1)]
)
def test_divergence_and_contention(module, spread, lanes, turns):
    launch = traced(module["tally"], 3, 64, np.zeros(32, np.int32), spread, lanes)
    near, far = launch.counts("atomicAdd(&near"), launch.counts("atomicAdd(&bins")
    assert (near.atomics, near.atomic_turns, near.global_atomic_lanes) == (6, 6 * turns, 0)
    assert (far.atomics, far.atomic_turns, far.global_atomic_lanes) == (6, 6 * turns, 6 * lanes)
    assert (far.active_share, launch.counts("__syncthreads").active_share) == (lanes / 32, 1)
    (row,) = (row for row in str(launch).splitlines() if "atomicAdd(&bins" in row)
    assert f" {6 * turns}/6 " in row
    assert (" 25% " in row, " ! " in row) == (lanes == 8, turns > 1)
