import ctypes
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from warpbook.runtime import devices, driver
from warpbook.runtime.compiler import compile_source
from warpbook.runtime.gpu import Gpu
from warpbook.runtime.kernel import Kernel
from warpbook.runtime.launcher import Launcher, Step

SOURCE = """extern "C" __global__ void add(int* x, const int* more, int number) {
  x[threadIdx.y * blockDim.x + threadIdx.x] += number + (more ? *more : 0);
}"""


def twice(device):
    kernel = Kernel(device, compile_source(SOURCE, arch=device.arch), "add")
    return Launcher([Step(kernel, 1, (2, 3), 0, (1, 0), (number,)) for number in (10, -1)])


def test_steps_run_in_order_with_their_arrays_and_numbers(device):
    x, launcher = device.xp.zeros(6, np.int32), twice(device)
    launcher(None, x)
    launcher(device.xp.full(1, 100, np.int32), x)
    assert x.tolist() == [218] * 6


@pytest.mark.gpu
def test_a_new_thread_can_launch():
    with devices.device("gpu"), ThreadPoolExecutor() as pool:
        device = devices.current_device()
        x = device.xp.zeros(6, np.int32)
        pool.submit(twice(device), None, x).result()
    assert x.tolist() == [9] * 6


def test_a_refused_launch_raises_and_is_not_tried_again(monkeypatch):
    heard = []

    def refuse(config, function, arguments, extra):
        heard.append([ctypes.c_int64.from_address(place).value for place in arguments])
        return 701

    class MadeUpGpu(Gpu):
        capability, index, max_shared_bytes = 80, 0, 0
        xp = SimpleNamespace(
            cuda=SimpleNamespace(
                runtime=SimpleNamespace(setDevice=lambda index: None),
                driver=SimpleNamespace(CUDADriverError=RuntimeError),
            )
        )

        def __init__(self):
            pass

        def function(self, compiled, symbol):
            return SimpleNamespace(max_dynamic_shared_size_bytes=0, kernel=SimpleNamespace(ptr=1))

    monkeypatch.setattr(driver, "library", lambda: SimpleNamespace(cuLaunchKernelEx=refuse))
    with pytest.raises(RuntimeError, match="701"):
        twice(MadeUpGpu()).at(0, 256, 512, 0)  # no step uses the last array
    assert heard == [[512, 256, 10]]
