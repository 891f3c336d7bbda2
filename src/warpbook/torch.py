"""The 3×3 convolution as a PyTorch operator, and a way to put it into a model."""

from typing import Any

import torch
from torch.autograd import forward_ad

from warpbook.ops.conv3x3 import convolve, planner_for
from warpbook.ops.shortcut import with_tensors

__all__ = ["accelerate", "conv3x3", "explain"]

_FITTING = {
    "kernel_size": (3, 3),
    "stride": (1, 1),
    "dilation": (1, 1),
    "groups": 1,
    "padding_mode": "zeros",
}
_PLANNERS = {
    kernel: (planner_for(kernel, "NCHW", None), planner_for(kernel, "NHWC", None))
    for kernel in ("auto", "dynamic")
}


def conv3x3(
    x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None = None, *, dynamic: bool = False
) -> torch.Tensor:
    """`conv2d(x, w, bias, padding=1)` for float32 tensors. The result has x's memory format.

    `dynamic` takes kernels that are a little slower, but never compile for a new image size.
    """
    for name, tensor in (("x", x), ("w", w), ("bias", bias)):
        if not isinstance(tensor, torch.Tensor) and (name != "bias" or tensor is not None):
            raise TypeError(f"{name} is {type(tensor).__name__}; it must be a torch.Tensor")
    return _conv3x3(x, w, bias, dynamic)


def _conv3x3(
    x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None, dynamic: bool
) -> torch.Tensor:
    if x.dim() == 3:  # one image
        return _conv3x3(x[None], w, bias, dynamic)[0]
    if forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active():
        # Of a custom operator, torch.func.grad refuses the gradient, and jvp gives zeros.
        return torch.nn.functional.conv2d(x, w, bias, padding=1)
    tensors = (x, w) if bias is None else (x, w, bias)
    if _needs_operator(tensors):
        return _operator(x, w, bias, dynamic)
    if torch.is_grad_enabled() and any(each.requires_grad for each in tensors):
        return _Conv3x3Function.apply(x, w, bias, dynamic)
    return _run(x, w, bias, dynamic)


def _needs_operator(tensors: tuple[torch.Tensor, ...]) -> bool:
    """Whether something records or intercepts the call, or a tensor is more than its memory.

    Otherwise the call skips PyTorch's dispatcher, which is slow for an operator in Python.
    """
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return True
    if torch.overrides.has_torch_function(tensors) or torch.autograd._profiler_enabled():
        return True
    for tensor in tensors:
        # The first is ATen's own test for this. It also holds under a dispatch mode.
        if torch._C._dispatch_isTensorSubclassLike(tensor) or tensor._is_zerotensor():
            return True
    return False


def _run(
    x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None, dynamic: bool
) -> torch.Tensor:
    kernel, w = "dynamic" if dynamic else "auto", w.contiguous()
    y = with_tensors(x, w, *_PLANNERS[kernel])
    if y is None or bias is not None:  # a result shows that x and w fit
        _check(x, w, bias)
    if y is None and _channels_last(x):
        y = _as_channels_last(convolve(x.permute(0, 2, 3, 1), w, kernel, "NHWC"))
    elif y is None:
        y = convolve(x.contiguous(), w, kernel, "NCHW")
    return y if bias is None else y.add_(bias.view(-1, 1, 1))


def _describe(
    x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None, dynamic: bool
) -> torch.Tensor:
    """The result without its values, for `torch.compile`."""
    _check(x, w, bias)
    n, _, height, width = x.shape
    if _channels_last(x):
        return _as_channels_last(x.new_empty(n, height, width, w.shape[0]))
    return x.new_empty(n, w.shape[0], height, width)


def _check(x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None) -> None:
    for name, tensor in (("x", x), ("w", w), ("bias", bias)):
        if tensor is not None and (tensor.dtype, tensor.device) != (torch.float32, x.device):
            raise ValueError(
                f"{name} is {tensor.dtype} on {tensor.device}; it must be float32 on {x.device}"
            )
    if x.dim() != 4 or w.shape[1:] != (x.shape[1], 3, 3):
        raise ValueError(
            f"x has shape {tuple(x.shape)} and w {tuple(w.shape)}; they must be (N, C, H, W) and "
            "(K, C, 3, 3)"
        )
    if bias is not None and bias.shape != w.shape[:1]:
        raise ValueError(f"bias has shape {tuple(bias.shape)}; it must be ({w.shape[0]},)")


def _channels_last(x: torch.Tensor) -> bool:
    return not x.is_contiguous() and x.stride(1) == 1


def _as_channels_last(nhwc: torch.Tensor) -> torch.Tensor:
    """In place, because autograd would not let a ReLU overwrite a view made in here."""
    return nhwc.transpose_(1, 3).transpose_(2, 3)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    x, w, _, ctx.dynamic = inputs
    ctx.save_for_backward(x, w)


def _backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    """x's gradient is a convolution too: by the filters turned half round, with K and C swapped."""
    x, w = ctx.saved_tensors
    of_x, of_w, of_bias, _ = ctx.needs_input_grad
    return (
        conv3x3(dy, w.transpose(0, 1).flip(2, 3), dynamic=ctx.dynamic) if of_x else None,
        torch.nn.grad.conv2d_weight(x, w.shape, dy, padding=1) if of_w else None,
        dy.sum((0, 2, 3)) if of_bias else None,
        None,
    )


_operator = torch.library.custom_op("warpbook::conv3x3", _run, mutates_args=())
_operator.register_fake(_describe)
_operator.register_autograd(_backward, setup_context=_remember)


class _Conv3x3Function(torch.autograd.Function):  # type: ignore[misc]
    """The operator's gradient without the dispatcher. A `setup_context` would slow each call."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> torch.Tensor:
        y = _run(*inputs)
        _remember(ctx, inputs, y)
        return y

    backward = staticmethod(_backward)


class _Conv3x3(torch.nn.Conv2d):  # type: ignore[misc]
    """What a fitting layer becomes. Its parameters, hooks and checkpoint keys stay as they are."""

    dynamic: bool

    def _conv_forward(
        self, x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None
    ) -> torch.Tensor:
        place = "cuda" if x.is_cuda else x.device.type
        ours = place in ("cuda", "cpu") and x.dtype == w.dtype == torch.float32
        if ours and not torch.is_autocast_enabled(place):
            return _conv3x3(x, w, bias, self.dynamic)
        return super()._conv_forward(x, w, bias)

    def _apply(self, *args: Any, **kwargs: Any) -> Any:
        """Under `.to(channels_last)` the filters stay contiguous, or each call would copy them."""
        super()._apply(*args, **kwargs)
        self.weight.data = self.weight.data.contiguous()
        return self


def accelerate(model: torch.nn.Module, dynamic: bool = False) -> torch.nn.Module:
    """Make the model's fitting layers call `conv3x3`, in place, and return the model.

    Under autocast, or once it is no longer float32, such a layer calls PyTorch again.
    """
    for layer in _convolutions(model).values():
        if not _obstacle(layer):
            layer.__class__, layer.dynamic = _Conv3x3, dynamic
            layer.weight.data = layer.weight.data.contiguous()
    return model


def explain(model: torch.nn.Module) -> dict[str, str]:
    """For each 2-D convolution by name: "accelerated", "fits", or why it is left alone."""
    return {
        name: _obstacle(layer) or ("accelerated" if isinstance(layer, _Conv3x3) else "fits")
        for name, layer in _convolutions(model).items()
    }


def _convolutions(model: torch.nn.Module) -> dict[str, Any]:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model is {type(model).__name__}; it must be a torch.nn.Module")
    return {name: each for name, each in model.named_modules() if isinstance(each, torch.nn.Conv2d)}


def _obstacle(layer: Any) -> str:
    if type(layer) not in (torch.nn.Conv2d, _Conv3x3):
        return f"it is a {type(layer).__name__}, and not a plain Conv2d"
    for name, wanted in _FITTING.items():
        if getattr(layer, name) != wanted:
            return f"{name} is {getattr(layer, name)}, and not {wanted}"
    if layer.padding not in ((1, 1), "same"):
        return f"padding is {layer.padding}, and not (1, 1)"
    if layer.weight.dtype != torch.float32:
        return f"dtype is {layer.weight.dtype}, and not torch.float32"
    return ""
