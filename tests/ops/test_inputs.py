"""What holds in every operation, for each of its operands: kinds of array, and limits of size."""

import tracemalloc

import numpy as np
import pytest

import warpbook as wb
from warpbook.ops import conv1x1, conv3x3, gemv, matmul
from warpbook.paths import KERNELS

PRUNED = np.array([[1, 0, -2], [0, 3, 0]])


def sparse_layer(x, residual):
    return wb.compile_sparse(PRUNED)(x, residual)


# The operation, its reference, and the names and shapes of its operands.
OPERATIONS = {
    "matmul": (wb.matmul, matmul.reference, {"a": (5, 8), "b": (8, 4)}),
    "gemv": (wb.gemv, gemv.reference, {"a": (2, 8), "b": (2, 8, 4), "c": (2, 4)}),
    "conv1x1": (wb.conv1x1, conv1x1.reference, {"x": (2, 8, 2, 2), "w": (4, 8)}),
    "conv3x3": (wb.conv3x3, conv3x3.reference, {"x": (2, 3, 4, 5), "w": (4, 3, 3, 3)}),
    "sparse": (
        sparse_layer,
        lambda x, residual: conv1x1.reference(x, PRUNED) + residual,
        {"x": (2, 3, 2, 2), "residual": (2, 2, 2, 2)},
    ),
}
every_operation = pytest.mark.parametrize("name", OPERATIONS)


def small_integers(name, shapes=None):
    """In the operation's own dtype, so that nothing is converted unless a test asks for it."""
    rng, dtype = np.random.default_rng(0), np.int32 if name == "matmul" else np.float32
    shapes = shapes or OPERATIONS[name][2].values()
    return [rng.integers(-9, 10, shape).astype(dtype) for shape in shapes]


def one_byte_in(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


FORMS = {
    "one byte in": one_byte_in,
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "reversed, transposed and big-endian": lambda x: np.flip(np.flip(x).astype(">i8", order="F")),
}


@every_operation
@pytest.mark.parametrize("form", FORMS)
def test_odd_memory_gives_the_right_answer(name, form):
    operation, reference, _ = OPERATIONS[name]
    operands = small_integers(name)
    answer = operation(*map(FORMS[form], operands))
    np.testing.assert_allclose(answer, reference(*operands), atol=1e-3)


@every_operation
def test_a_tensor_is_answered_with_a_tensor(name):
    torch = pytest.importorskip("torch")
    operation, reference, _ = OPERATIONS[name]
    first, *rest = small_integers(name)
    answer = operation(torch.tensor(first, requires_grad=name != "matmul"), *rest)
    assert isinstance(answer, torch.Tensor)
    np.testing.assert_allclose(answer.numpy(), reference(first, *rest), atol=1e-3)


@every_operation
def test_a_bad_operand_is_refused_by_its_own_name(name):
    operation, _, shapes = OPERATIONS[name]
    for index, operand in enumerate(shapes):
        operands = small_integers(name)
        good = operands[index]
        for bad, error in ((good * 1j, TypeError), ("file.npy", TypeError), (3, ValueError)):
            operands[index] = bad
            with pytest.raises(error, match=f"^{operand} "):
                operation(*operands)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("gemv", [(2**16,), (2**16, 2**15), (2**15,)]),
        ("conv1x1", [(2**8, 1, 2**8, 2**8), (2**7, 1)]),
        ("conv3x3", [(2**8, 1, 2**8, 2**8), (2**7, 1, 3, 3)]),
        ("sparse", [(2**14, 3, 2**8, 2**8), (2**14, 2, 2**8, 2**8)]),
    ],
)
def test_2_to_the_31_elements_are_refused_before_anything_is_allocated(name, shapes):
    operands = [np.broadcast_to(np.int8(1), shape) for shape in shapes]
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="at most 2,147,483,647"):
            OPERATIONS[name][0](*operands)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2**23


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("gemv", [(70_000, 2), (70_000, 2, 1), (70_000, 1)]),
        ("conv1x1", [(70_000, 2, 1, 1), (1, 2)]),
        ("sparse", [(70_000, 3, 1, 1), (70_000, 2, 1, 1)]),
    ],
)
def test_a_batch_of_more_than_65535(name, shapes):
    operation, reference, _ = OPERATIONS[name]
    operands = small_integers(name, shapes)
    np.testing.assert_array_equal(operation(*operands), reference(*operands))


def test_weights_may_be_a_numpy_matrix():
    x, _ = small_integers("sparse")
    layer = wb.compile_sparse(PRUNED.view(np.matrix))
    np.testing.assert_array_equal(layer(x), conv1x1.reference(x, PRUNED))


def test_masked_values_are_refused():
    with pytest.raises(ValueError, match="a has masked values"):
        wb.gemv(np.ma.masked_equal([1, -999], -999), [[1], [1]])


def test_a_tensor_keeps_a_pending_negation():
    torch = pytest.importorskip("torch")
    assert wb.gemv(torch.tensor([2j]).conj().imag, [[3]]).tolist() == [-6]


def test_an_output_array_is_not_taken_for_a_kernel():
    with pytest.raises(ValueError, match=r"^kernel is array"):
        wb.matmul([[1]], [[1, 2]], np.zeros((1, 2)))


@pytest.mark.parametrize(
    ("file", "sizes", "which"),
    [
        ("matmul/5_register_tiled.cu", {"DEPTH": 24}, "DEPTH must be a multiple of SIDE"),
        ("matmul/5_register_tiled.cu", {"DEPTH": 128}, "PATCH and DEPTH give tiles"),
        ("gemv/3_split_rows.cu", {"WIDTH": 3}, "WIDTH must be 1 or 4"),
        ("splitk/1_splitk.cu", {"MAX_SPLITS": 32}, "MAX_SPLITS teams of 64 must fit"),
    ],
)
def test_tile_sizes_that_do_not_fit_together_are_named(file, sizes, which):
    with pytest.raises(wb.CompileError, match=which):
        wb.load(KERNELS / file, defines=sizes)
