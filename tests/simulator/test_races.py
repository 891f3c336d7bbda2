"""The race detector's short history gives the same verdict as comparing every pair of accesses."""

import itertools
import random
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

from warpbook.errors import KernelFault
from warpbook.runtime.compiler import compile_source
from warpbook.simulator import Program, program

# Plays a script. In each round some threads touch a cell, and then all may synchronise.
SOURCE = """
extern "C" __global__ void play(int* memory, const int* cells, const int* ops, const int* syncs,
                                int rounds) {
#if SHARED
  __shared__ int near[3];
  near[0] = near[1] = near[2] = 0;
  __syncthreads();
  memory = near;
#endif
  volatile int* plain = memory;
  for (int round = 0; round < rounds; ++round) {
    const int turn = (round * gridDim.x + blockIdx.x) * 64 + threadIdx.x, cell = cells[turn];
    if (cell >= 0 && ops[round] == 0) int value = plain[cell];
    if (cell >= 0 && ops[round] == 1) plain[cell] = turn + 1;
    if (cell >= 0 && ops[round] == 2) atomicAdd(memory + cell, 1000000);
    if (syncs[round] == 1) __syncwarp();
    if (syncs[round] == 2) __syncthreads();
  }
}
"""
READ, WRITE, ATOMIC = range(3)
NOTHING, SYNCWARP, SYNCTHREADS = range(3)
BLOCKS, SCRIPTS = 3, 500
OTHER = r"which thread \((\d+), 0, 0\)(?: of block \((\d+), 0, 0\))?"


class Round(NamedTuple):
    op: int
    cells: dict[int, int]  # by thread of the grid
    sync: int


def random_script(seed):
    """Most scripts stay in one or two blocks, or nearly all would race."""
    draw = random.Random(seed)
    blocks = draw.sample(range(BLOCKS), draw.choice([1, 1, 2, 3]))
    threads = [64 * block + thread for block in blocks for thread in (0, 5, 31, 32, 63)]
    script = []
    for op in draw.choices([READ, WRITE, ATOMIC], [2, 1, 1], k=draw.randint(2, 6)):
        chosen = draw.sample(threads, draw.randint(1, 2 if op == WRITE else 4))
        sync = draw.choice([NOTHING, SYNCWARP, SYNCTHREADS, SYNCTHREADS])
        script.append(Round(op, {thread: draw.randrange(3) for thread in chosen}, sync))
    return script


def racing_pairs(script, space):
    accesses = [
        (when, op, thread, cell)
        for when, (op, cells, _) in enumerate(script)
        for thread, cell in cells.items()
    ]
    racing = []
    for first, second in itertools.combinations(accesses, 2):
        (start, op, one, cell), (stop, other_op, other, other_cell) = first, second
        if one == other or cell != other_cell or op == other_op != WRITE:
            continue
        between = {each.sync for each in script[start:stop]}
        ordered = SYNCTHREADS in between or (SYNCWARP in between and one // 32 == other // 32)
        if not ordered if one // 64 == other // 64 else space == "global":
            racing.append({one, other})
    return racing


@pytest.mark.parametrize(("space", "batch"), [("shared", 3), ("global", 3), ("global", 1)])
def test_the_verdict_is_that_of_brute_force(monkeypatch, space, batch):
    monkeypatch.setattr(program, "BATCH_THREADS", 64 * batch)
    player = Program(compile_source(SOURCE, defines={"SHARED": space == "shared"}).ptx)
    verdicts = Counter()
    for seed in range(SCRIPTS):
        script = random_script(seed)
        cells = np.full((len(script), 64 * BLOCKS), -1, np.int32)
        for row, each in zip(cells, script, strict=True):
            row[list(each.cells)] = list(each.cells.values())
        ops, syncs = (np.array([each[i] for each in script], np.int32) for i in (0, 2))
        args = [np.zeros(3, np.int32), cells, ops, syncs, np.int32(len(script))]
        racing = racing_pairs(script, space)
        try:
            player.launch("play", (BLOCKS, 1, 1), (64, 1, 1), args)
        except KernelFault as fault:
            assert fault.kind == f"{space}_race"
            thread, block = re.search(OTHER, str(fault)).groups(default=fault.block[0])
            one, other = 64 * fault.block[0] + fault.thread[0], 64 * int(block) + int(thread)
            assert {one, other} in racing, seed
        else:
            assert not racing, seed
        verdicts[bool(racing)] += 1
    assert min(verdicts[True], verdicts[False]) > SCRIPTS // 5
