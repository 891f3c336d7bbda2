"""Kernels in the style of a CUDA course, launched as a learner would launch them."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.simulator import limits

HEADER = "#define T threadIdx.x\n"


@pytest.fixture
def run(tmp_path):
    def run(body, x, grid=1, block=64):
        """Launch `body` on a copy of x, and return that. Its first line is the file's third."""
        kernel = f'extern "C" __global__ void kernel(int* x, int n) {{\n{body}\n}}'
        path = tmp_path / "course.cu"
        path.write_text(f"{HEADER}{kernel}\n#undef T\n", encoding="utf-8")
        x = x.copy()
        with wb.device("simulator"):
            wb.load(path)["kernel"](grid, block, (x, 5))
        return x

    return run


X = np.random.default_rng(0).permutation(64).astype(np.int32)

CORRECT = {
    "a load that the compiler moves out of its condition": (
        """__shared__ int s[64];
        if (T < n) s[T] = x[T];
        __syncthreads();
        int sum = 0;
        for (int i = 0; i < 8; ++i) sum += i < n ? s[i] : 0;
        x[T] = sum + (T < n && s[7 & T] >= 0);""",
        X[:5].sum() + (np.arange(64) < 5),
    ),
    "a value that only its writer chooses": (
        """__shared__ int s;
        if (T == 0) s = x[1];
        __syncwarp();
        const int mine = T == 0 ? s : 0;
        __syncthreads();
        x[T] = mine;""",
        X[1] * (np.arange(64) == 0),
    ),
    "three members of an int4": (
        """__shared__ int4 s[64];
        s[T].x = x[T], s[T].y = 1, s[T].z = 2;
        __syncthreads();
        const int4 p = s[63 - T];
        x[T] = p.x + p.y + p.z;""",
        X[::-1] + 3,
    ),
    "a struct copied with its padding": (
        """struct Best { double value; int at; };
        __shared__ Best s[64];
        s[T] = {double(x[T]), int(T)};
        __syncthreads();
        for (int d = 32; d; d /= 2) {
          if (T < d && s[T + d].value > s[T].value) s[T] = s[T + d];
          __syncthreads();
        }
        x[T] = s[0].at;""",
        X.argmax(),
    ),
    "a CAS loop that starts from a plain read": (
        """__shared__ int most;
        if (T == 0) most = 0;
        __syncthreads();
        int old = most, assumed;
        do {
          assumed = old;
          old = atomicCAS(&most, assumed, max(assumed, x[T]));
        } while (old != assumed);
        __syncthreads();
        x[T] = most;""",
        X.max(),
    ),
    "a lock": (
        """__shared__ int lock, sum;
        if (T == 0) lock = sum = 0;
        __syncthreads();
        while (atomicCAS(&lock, 0, 1));
        __threadfence_block();
        sum += x[T];
        __threadfence_block();
        atomicExch(&lock, 0);
        __syncthreads();
        x[T] = sum;""",
        X.sum(),
    ),
    "turns taken by polling with atomicAdd": (
        """__shared__ int turn;
        if (T == 0) turn = 0;
        __syncthreads();
        while (atomicAdd(&turn, 0) != T);
        if (T > 0) x[T] += static_cast<volatile int*>(x)[T - 1];
        __threadfence();
        atomicAdd(&turn, 1);""",
        X.cumsum(),
    ),
    "differences of bytes": (
        "x[T] = __vabsdiffu4(x[T] << 8, 0x2003) + __vsadu4(x[T], 0xff000020) + __vsads4(-1, x[T]);",
        (abs(X - 32) << 8 | 3) + (abs(X - 32) + 255) + (X + 4),
    ),
}

# The body, the line to blame, and words from the message.
MISTAKES = {
    "an unwritten value that is used later": (
        """__shared__ int s[64]; if (T < n) s[T] = x[T]; __syncthreads();
        const int next = s[(T + 1) % 64];
        if (T < n) x[T] = 2 * next;""",
        4,
        r"thread \(4, 0, 0\).*nothing has written byte 20",
    ),
    "an unwritten value that only decides a branch": (
        """__shared__ int s[64]; if (T < n) s[T] = x[T]; __syncthreads();
        if (s[63 - T] > 0) atomicAdd(x, 1);""",
        4,
        "nothing has written byte 252",
    ),
    "an unwritten member that is added to": (
        """__shared__ int4 s[64]; s[T].x = x[T]; __syncthreads();
        const int4 p = s[63 - T]; x[T] = p.x + p.y + p.z + p.w;""",
        4,
        "nothing has written byte 1012",
    ),
    "a read after the lock is given up": (
        """__shared__ int lock, sum; if (T == 0) lock = sum = 0; __syncthreads();
        while (atomicCAS(&lock, 0, 1)); __threadfence_block();
        sum += x[T];
        __threadfence_block(); atomicExch(&lock, 0); __threadfence_block(); x[T] = sum;""",
        5,
        "race",
    ),
    "a value that others choose": (
        """__shared__ int s; if (T == 0) s = x[1]; __syncwarp();
        x[T] = T == 0 ? 0 : s;""",
        4,
        r"thread \(32, 0, 0\).*read after write",
    ),
    "a store of the value that an atomic happened to leave": (
        """__shared__ int s; if (T == 0) s = 0; __syncthreads(); if (T == 3) atomicAdd(&s, 1);
        if (T == 9) s = 1;
        __syncthreads(); x[T] = s;""",
        4,
        "write after write",
    ),
    "a histogram without atomics": (
        """__shared__ int bins[8]; if (T < 8) bins[T] = 0; __syncthreads();
        bins[x[T] % 8] += 1;
        __syncthreads(); x[T] = bins[T % 8];""",
        4,
        "use an atomic",
    ),
    "the volatile tail of a reduction": (
        """__shared__ volatile int s[64]; s[T] = x[T]; __syncthreads();
        if (T < 32) for (int d = 32; d; d /= 2) s[T] += s[T + d];
        x[T] = s[T];""",
        4,
        "`volatile` does not make them",
    ),
    "a full mask in a branch before a barrier": (
        """int v = x[T];
        if (T % 32 < 16) v = __shfl_xor_sync(0xffffffff, v, 1);
        __syncthreads(); x[T] = v;""",
        4,
        "a GPU may hang",
    ),
    "an unsigned index below zero": ("x[T] = x[T - 1];", 3, "The index is -1"),
    "an unsigned index below zero, in shared memory": (
        """__shared__ int a[64], b[64]; a[T] = b[T] = x[T]; __syncthreads();
        x[T] = a[T - 1] + b[T];""",
        4,
        "byte -4 of shared `a`",
    ),
    "an endless loop around one that ends": (
        """for (int d = 32; d >= 0; d /= 2) {
          for (int j = 0; j < 20 * n; ++j) x[T] = x[T] * x[T] + j;
        }""",
        3,
        "still running",
    ),
    "an endless loop inside one that would end": (
        """for (int d = n; d >= 0; --d) {
          for (int j = 0; j < n; j += d) atomicAdd(x + j, 1);
        }""",
        4,
        "still running",
    ),
}


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_kernel_raises_nothing(run, name):
    body, expected = CORRECT[name]
    with limits(instructions=100_000):
        np.testing.assert_array_equal(run(body, X), expected)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_explained(run, name):
    body, line, words = MISTAKES[name]
    with limits(instructions=10_000), pytest.raises(wb.KernelFault, match=words) as caught:
        run(body, X)
    assert caught.value.line == line


def test_each_cas_of_a_crowd_sees_the_one_before_it(run):
    body = """int old = x[T % 3], assumed;
        do {
          assumed = old;
          old = atomicCAS(x + T % 3, assumed, assumed + T % 2);
        } while (old != assumed);"""
    thread = np.arange(200)
    expected = 2 * np.bincount(thread % 3, thread % 2)
    np.testing.assert_array_equal(run(body, np.zeros(3, np.int32), 2, 200), expected)


def test_printf_follows_c_where_python_differs(run, capsys):
    run('printf("%#o %#x %#x %a %p", 8, 0, 255, 1.5, nullptr);', X, block=1)
    assert capsys.readouterr().out == "010 0 0xff 0x1.8p+0 (nil)"
