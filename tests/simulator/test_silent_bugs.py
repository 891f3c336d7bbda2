"""Mistakes that may give the hoped-for answer, and correct kernels that resemble them.

Each runs as three blocks of 64 threads, once in one batch and once with a batch for each block.
"""

import numpy as np
import pytest

import warpbook as wb
from warpbook.simulator import limits, program
from warpbook.simulator.instructions.system import MAX_PRINTS

HEAD = """#define T threadIdx.x
#define B blockIdx.x
#define I (B * 64 + T)
__device__ unsigned count; __global__ void kernel(int* x, int* out) {
"""
X = np.random.default_rng(0).permutation(192).astype(np.int32)
LAST_BLOCK = """__shared__ bool last; out[I] = x[I];
    %s
    __syncthreads();
    if (T == 0) last = atomicAdd(&count, 1) == %d;
    __syncthreads();
    if (last) x[I] = out[T] + out[64 + T] + out[128 + T];
    if (last && T == 0) count = 0;"""
LOCK = """if (T %% 32) return;
    while (atomicCAS(&count, 0, 1));
    %s; out[0] += x[I]; %s;
    atomicExch(&count, 0);"""

# The body, the kind, the lines that the message may blame, and words from it.
MISTAKES = {
    "a sum without atomics": ("out[0] += x[I];", "global_race", [1], "use an atomic"),
    "a sum of the blocks' parts": ("if (T == 0) out[0] += x[I];", "global_race", [1], "an atomic"),
    "two threads with one index": ("out[I / 2] = x[I];", "global_race", [1], "check the index"),
    "smoothing in place": (
        "x[I] = x[B * 64 + (T + 1) % 64] / 2;",
        "global_race",
        [1],
        r"thread \(63, 0, 0\) read at .* call __syncthreads\(\), and only then write",
    ),
    "a barrier taken for the grid's": (
        """out[I] = x[I]; __syncthreads();
        if (I == 0) x[0] = out[191];""",
        "global_race",
        [1, 2],
        r"(?=.*bugs.cu:5)(?=.*bugs.cu:6).* of block \([02], 0, 0\).*second launch",
    ),
    "a total that one block clears": (
        """if (I == 0) out[0] = 0; __syncthreads();
        atomicAdd(out, x[I]);""",
        "global_race",
        [2],
        "before the launch",
    ),
    "a total that is cleared with no barrier": (
        """if (T == 0) out[B] = 0;
        atomicAdd(out + B, x[I]);""",
        "global_race",
        [2],
        r"__syncthreads\(\) missing",
    ),
    "a byte of another's word": (
        """((char*)out)[I] = 1;
        x[I] = out[I / 4];""",
        "global_race",
        [2],
        "read after write",
    ),
    "a pointer that was in memory": (
        """__shared__ int* volatile p; if (T == 0) p = out; __syncthreads();
        p[T] = B;""",
        "global_race",
        [2],
        "write after write",
    ),
    "the last block, with no fence": (LAST_BLOCK % ("", 2), "global_race", [6], "__threadfence"),
    "the last block, with a block's fence": (
        LAST_BLOCK % ("__threadfence_block();", 2),
        "global_race",
        [6],
        "__threadfence",
    ),
    "a block that is not the last": (
        LAST_BLOCK % ("__threadfence();", 1),
        "global_race",
        [1, 6],
        "of block",
    ),
    "a lock with no fence": (LOCK % ("", ""), "global_race", [3], "race"),
    "a sum never started": (
        """int sum;
        for (int k = 0; k <= T; ++k) sum += x[k];
        out[I] = sum;""",
        "unset_value",
        [2],
        "nothing has set",
    ),
    "a sum that the optimiser would start at zero": (
        """int sum;
        for (int k = 0; k < 4; ++k) sum += x[k];
        out[I] = sum;""",
        "unset_value",
        [1, 2],
        "nothing has set",
    ),
    "sums in registers, never cleared": (
        """int sums[2];
        for (int k = 0; k < 4; ++k) sums[k % 2] += x[k];
        out[I] = sums[0] * sums[1];""",
        "unset_value",
        [1, 2],
        "nothing has set",
    ),
    "a table never cleared": (
        """int bins[8];
        for (int k = 0; k < 128; ++k) bins[x[k] & 7] += 1;
        out[I] = bins[T % 8];""",
        "unset_value",
        [2],
        "local array",
    ),
    "an unset element that is printed": (
        'int a[8]; a[x[0] & 3] = 1; printf("%d", a[4 + (x[1] & 3)]);',
        "unset_value",
        [1],
        "printf prints",
    ),
    "an asm that reads its output": (
        'int sum = 0; asm("add.s32 %0, %0, %1;" : "=r"(sum) : "r"(x[I])); out[I] = sum;',
        "unset_value",
        [1],
        r'(?s)"\+r"\(sum\).*inside the asm statement: add.s32',
    ),
    "a division by zero": ("out[I] = 100 / int(T % 4);", "division_by_zero", [1], "by zero"),
    "a remainder by zero": ("out[I] = 100 % (x[I] & 7);", "division_by_zero", [1], "by zero"),
    "a shuffle from outside the mask that reaches the total": (
        """if (T >= 3) return; int sum = x[I];
        sum += __shfl_down_sync(7, sum, 2);
        sum += __shfl_down_sync(7, sum, 1);
        if (T == 0) out[B] = sum;""",
        "warp_mask",
        [2],
        r"thread \(1, 0, 0\).*reads from lane 3",
    ),
}

# The body, and what `out` begins with afterwards.
CORRECT = {
    "one flag that all raise": ("if (x[I] >= 0) out[0] = 1;", [1]),
    "atomics": ("atomicAdd(out, x[I]); atomicMax(out + 1, x[I]);", [X.sum(), 191]),
    "an exchange behind barriers": (
        """out[I] = x[I]; __syncwarp(); const int v = out[I ^ 1]; __syncthreads();
        out[I ^ 32] = v;""",
        X[np.arange(192) ^ 33],
    ),
    "the last block": (LAST_BLOCK % ("__threadfence();", 2), X),
    "the last block, with one fence after a barrier": (
        LAST_BLOCK % ("__syncthreads(); if (T == 0) __threadfence();", 2),
        X,
    ),
    "a lock": (LOCK % ("__threadfence()", "__threadfence()"), [X[::32].sum()]),
    "a volatile flag that the next block waits for": (
        """if (T) return; volatile unsigned* turn = &count;
        while (*turn != B);
        __threadfence(); out[0] += x[I]; __threadfence();
        atomicAdd(&count, 1);""",
        [X[::64].sum()],
    ),
    "a release and an acquire": (
        """if (T) return; unsigned turn;
        do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(turn) : "l"(&count) : "memory");
        while (turn != B);
        out[0] += x[I];
        asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(&count), "r"(B + 1) : "memory");""",
        [X[::64].sum()],
    ),
    "a shuffle from outside the mask that is dropped": (
        """if (T >= 4) return; int sum = x[I];
        sum += __shfl_down_sync(0xf, sum, 2);
        sum += __shfl_down_sync(0xf, sum, 1);
        if (T == 0) out[B] = sum;""",
        X.reshape(3, 64)[:, :4].sum(axis=1),
    ),
    "a variable that only some threads set and use": (
        """int v; if (T < 5) v = x[I];
        __syncthreads(); v = __shfl_xor_sync(~0u, v, 1) * 2;
        if (T < 4) out[I] = v;""",
        2 * X[[1, 0, 3, 2]],
    ),
    "a local array that is partly filled": (
        """int a[16], n = x[0] % 8 + 1; for (int k = 0; k < n; ++k) a[k] = x[k];
        out[I] = a[x[1] % n];""",
        [X[X[1] % (X[0] % 8 + 1)]],
    ),
    "a quotient that is not chosen": (
        """int q; asm("div.s32 %0, 100, %1;" : "=r"(q) : "r"(T % 4));
        out[I] = T % 4 ? q : -1;""",
        [-1, 100, 50, 33],
    ),
}


@pytest.fixture
def run(tmp_path):
    def run(body, args=None, **options):
        path = tmp_path / "bugs.cu"
        path.write_text(f"{HEAD}{body}\n}}\n#undef T\n#undef B\n#undef I\n", encoding="utf-8")
        args = args or (X.copy(), np.zeros_like(X))
        with wb.device("simulator"), limits(instructions=20_000):
            wb.load(path, **options)["kernel"](3, 64, args)
        return args[1]

    return run


@pytest.fixture(params=["one batch", "three batches"])
def batches(request, monkeypatch):
    if request.param == "three batches":
        monkeypatch.setattr(program, "BATCH_THREADS", 64)


@pytest.mark.filterwarnings("ignore::warpbook.CompileWarning")
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_unless_its_kind_is_ignored(run, batches, name):
    body, kind, lines, words = MISTAKES[name]
    with pytest.raises(wb.KernelFault, match=words) as caught:
        run(body, ignore=set(wb.simulator.CHECKS) - {kind})
    assert caught.value.kind == kind
    assert caught.value.line - HEAD.count("\n") in lines
    run(body, ignore=[kind])


@pytest.mark.parametrize("name", CORRECT)
def test_a_look_alike_raises_nothing(run, batches, name):
    body, expected = CORRECT[name]
    np.testing.assert_array_equal(run(body)[: len(expected)], expected)


def test_arguments_that_overlap_are_one_memory(run, batches):
    both = np.arange(400, dtype=np.int32)
    run("out[I] = x[I];", (both[:192], both[192:]))
    run("out[I] = 2 * x[I];", (both, both[:192]))
    run("out[I] = x[I + 1];", (both, both[1:]))
    with pytest.raises(wb.KernelFault, match=r"args\[0\] and args\[1\] overlap"):
        run("out[I] = x[I];", (both[:192], both[1:]))


@pytest.mark.filterwarnings("ignore::warpbook.CompileWarning")
@pytest.mark.parametrize("inner", ["x[0] % 4 + 2", "4"])
def test_a_loop_whose_condition_never_changes_is_named(run, inner):
    body = f"""const int n = x[0] + 1, m = {inner};
        for (int i = 0; i < n; i + 1) {{
          for (int j = 0; j < m; ++j) atomicAdd(out + j, 1);
          __syncthreads();
        }}"""
    with pytest.raises(wb.KernelFault, match=r"wb.simulator.limits\(instructions=\d") as caught:
        run(body)
    assert caught.value.line == HEAD.count("\n") + 2


def test_a_fault_in_a_long_asm_quotes_its_instruction(run):
    body = r"""asm("{ .reg .u64 a;\n"
        "mad.wide.u32 a, %2, 8, %1;\n"
        "ld.u32 %0, [a]; }"
        : "=r"(out[I])
        : "l"(x), "r"(I));"""
    with pytest.raises(wb.KernelFault, match=r"inside the asm statement: ld.u32 \S+, \[a\];$"):
        run(body)


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("out[I] = *(int*)((char*)x + T);", "An address counts bytes"),
        ("out[I] = *(double*)(x + 1);", "An address counts bytes"),
        ("*(double*)(out + 1) = x[0];", "An address counts bytes"),
        ("atomicAdd((unsigned long long*)(out + 1), 1);", "An address counts bytes"),
        ("*(int2*)(out + 1) = make_int2(x[0], x[1]);", "A vector access"),
        pytest.param(
            "uchar4 v = *(uchar4*)((char*)x + 1); out[I] = v.x * v.y + v.z * v.w;",
            "A vector access",
            marks=pytest.mark.nvrtc,  # clang reads the four bytes as one word
        ),
    ],
)
def test_the_advice_on_alignment_fits_the_access(run, body, advice):
    with pytest.raises(wb.KernelFault, match=f"Misaligned.*{advice}"):
        run(body)


def test_printf_in_an_endless_loop_is_bounded(run, capsys):
    with pytest.raises(wb.KernelFault, match="still running"):
        run(r'while (x[0] >= 0) printf("%d\n", T);')
    *lines, notice = capsys.readouterr().out.splitlines()
    assert (len(lines), "dropped" in notice) == (MAX_PRINTS, True)


def test_a_huge_local_array_is_refused(run):
    with pytest.raises(wb.KernelFault, match=r"400,000,000 bytes.*allows 524,288"):
        run("int a[100000000]; a[x[0]] = 1; out[I] = a[x[1]];")
