import sys
from functools import partial
from itertools import product
from types import SimpleNamespace

import pytest
from cuda import pathfinder

from warpbook.bench import machine
from warpbook.bench.baselines import cudnn
from warpbook.bench.experiments import conv3x3
from warpbook.bench.rows import is_vendor
from warpbook.bench.trial import (
    LibraryFault,
    MissingLibrary,
    Prepared,
    Unsupported,
    checked_error,
    trial,
)
from warpbook.ops.conv3x3 import KERNEL_NAMES
from warpbook.ops.plan import ConvShape
from warpbook.runtime.devices import device
from warpbook.runtime.timer import Timing

SHAPE = ConvShape(n=8, c=64, h=12, w=10, k=96)


class FakeCudnn:
    """Notes the arguments of each call, and fails the workspace query if given a status's name."""

    def __init__(self, failure=None):
        self.calls = {}
        self.cudnnGetErrorString = lambda status: failure.encode()
        self.failing = "cudnnGetConvolutionForwardWorkspaceSize" if failure else None

    def __getattr__(self, function):
        def call(*args):
            self.calls[function] = args
            return int(function == self.failing)

        return call


@pytest.fixture
def install(monkeypatch):
    def install(library):
        monkeypatch.setattr(cudnn, "library", lambda: library)
        monkeypatch.setattr(cudnn, "_handle", lambda: None)
        return library

    return install


def test_fp32_asks_for_fma_math_and_the_named_algorithm(install):
    calls = install(FakeCudnn()).calls
    cudnn.Convolution(SHAPE, "winograd", "NHWC", "fp32")
    assert calls["cudnnSetConvolutionMathType"][1] == 3  # CUDNN_FMA_MATH
    assert calls["cudnnGetConvolutionForwardWorkspaceSize"][5] == 6  # ..._FWD_ALGO_WINOGRAD
    assert calls["cudnnSetTensor4dDescriptor"][1:] == (1, 0, 8, 96, 12, 10)
    assert "cudnnDestroyConvolutionDescriptor" in calls


@pytest.mark.parametrize(
    ("status", "exception"),
    [
        ("CUDNN_STATUS_NOT_SUPPORTED", Unsupported),
        ("CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE", MissingLibrary),
        ("CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", MemoryError),
        ("CUDNN_STATUS_EXECUTION_FAILED", LibraryFault),
    ],
)
def test_a_failure_is_sorted_by_its_name(install, status, exception):
    install(FakeCudnn(status))
    with pytest.raises(exception, match=status):
        cudnn.Convolution(SHAPE, "fft", "NCHW", "fp32")


@pytest.mark.parametrize(("number", "version"), [(8200, "8.2.0"), (91902, "9.19.2")])
def test_both_ways_of_numbering_a_version(install, number, version):
    install(SimpleNamespace(cudnnGetVersion=lambda: number))
    assert cudnn.version() == version


def test_a_library_that_is_there_but_does_not_load_is_missing(monkeypatch):
    def broken(name):
        raise RuntimeError("libcublasLt is absent")

    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", broken)
    with pytest.raises(MissingLibrary, match=r"did not load \(libcublasLt.*pip install"):
        cudnn.library.__wrapped__()


def test_without_the_libraries_ours_are_measured_and_the_rest_say_what_to_install(monkeypatch):
    def not_found(name):
        raise pathfinder.DynamicLibNotFoundError(name)

    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", not_found)
    monkeypatch.setattr(cudnn, "library", cudnn.library.__wrapped__)
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(machine, "release_memory", lambda: None)
    monkeypatch.setattr(conv3x3, "trial", partial(trial, timer=lambda calls: Timing(1, 1, 1)))
    with device("simulator"):
        rows = list(conv3x3.paper_rows(conv3x3.CHECK_SHAPE))

    assert len({(row.implementation, row.data_format, row.math) for row in rows}) == len(rows)
    ours = {(row.implementation, row.data_format) for row in rows if row.status == "ok"}
    rivals = product(["auto", "auto_mma", "fused_mma"], ["NCHW", "NHWC"])
    assert ours == {*product(set(KERNEL_NAMES) - {"fused_mma", "fused_wgmma"}, ["CHWN"]), *rivals}
    theirs = [row for row in rows if is_vendor(row.implementation)]
    assert len(theirs) == (8 + 1 + 2) + (4 + 1 + 2)
    assert all(row.status == "missing" and "pip install" in row.note for row in theirs)


@pytest.mark.gpu
@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
def test_on_a_gpu_everything_is_right_or_refused(data_format):
    with device("gpu"):
        rows = list(conv3x3.rows_in(SHAPE, data_format))
    assert any(row.implementation == "cudnn_implicit_gemm" and row.status == "ok" for row in rows)
    for row in rows:
        refusals = ("unsupported", "missing") if is_vendor(row.implementation) else ()
        assert row.status in ("ok", *refusals), row
        if row.status == "ok" and row.math == "fp32":
            assert row.rel_error < 1e-5, row


@pytest.mark.gpu
@pytest.mark.parametrize("algorithm", ["fft", "fft_tiling", "winograd_nonfused"])
def test_a_graph_holds_all_the_work_of_an_algorithm_of_many_kernels(algorithm):
    """A trial checks a plain call but times a graph, which would miss work on cuDNN's streams."""
    import cupy

    with device("gpu"):
        problem = conv3x3.Problem.random(ConvShape(n=32, c=64, h=56, w=56, k=64))
        try:
            launch = problem.launch(
                cudnn.Convolution(problem.shape, algorithm, "NCHW", "fp32"), problem.w
            )
        except (MissingLibrary, Unsupported) as reason:
            pytest.skip(str(reason))
        launch.run()
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            launch.run()
            replay = Prepared(stream.end_capture().launch, launch.output)
            problem.x[...] *= 2  # so that what the first call left in the workspace is of no use
            problem.w[...] *= 2
            assert checked_error(replay, 4 * problem.expected) < 1e-5
