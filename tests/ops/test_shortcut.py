"""Which of PyTorch's layouts take the short way. Launching it is in the GPU's tests."""

from types import SimpleNamespace

import pytest

from warpbook.ops import shortcut
from warpbook.ops.plan import Plan
from warpbook.runtime.gpu import Gpu

torch = pytest.importorskip("torch")

CARD = Gpu.__new__(Gpu)
CARD.index = 0
IMAGES, FILTERS = torch.empty(2, 4, 5, 3), torch.empty(6, 4, 3, 3)
LAST = IMAGES.contiguous(memory_format=torch.channels_last)


def nchw(device, x, w):
    return Plan("made up", 0, print, print), (x[0], w[0], *x[2:])


def nhwc(device, x, w):
    return Plan("made up", 0, print, print), (*x[:3], w[0])


def prepare(x, w=FILTERS, nhwc_planner=nhwc, index=0):
    place = SimpleNamespace(index=index)
    layouts = (((each.shape, each.dtype, place), each.stride()) for each in (x, w))
    return shortcut._prepare.__wrapped__(CARD, nchw, nhwc_planner, *layouts)


@pytest.mark.parametrize("x", [IMAGES, LAST, IMAGES[:1], LAST[:1], LAST[..., :1, :].clone()])
def test_the_result_is_laid_out_as_conv2ds(x):
    ready, wanted = prepare(x), torch.nn.functional.conv2d(x, FILTERS, padding=1)
    assert (ready.result_shape, ready.result_strides) == (wanted.shape, wanted.stride())


@pytest.mark.parametrize(
    "given",
    [
        {"x": IMAGES[..., :2]},
        {"x": LAST[:, :, ::2]},
        {"x": IMAGES[:1].expand(2, -1, -1, -1)},
        {"x": IMAGES.transpose(2, 3)},
        {"x": IMAGES[0]},
        {"x": IMAGES.double()},
        {"x": IMAGES, "w": FILTERS.half()},
        {"x": IMAGES, "w": FILTERS.transpose(2, 3)},
        {"x": IMAGES, "index": 1},
        {"x": LAST, "nhwc_planner": None},
    ],
)
def test_anything_else_is_left_to_the_general_way(given):
    assert prepare(**given) is None
