"""A pretrained ResNet after `warpbook.torch.accelerate`, beside plain PyTorch.

Run `python -m warpbook.bench.resnet`. It needs a GPU, PyTorch and timm.
"""

import argparse
import copy
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from warpbook.bench.baselines import torch_conv
from warpbook.bench.experiment import positive
from warpbook.bench.trial import MissingLibrary
from warpbook.errors import SetupError
from warpbook.ops.accuracy import relative_error
from warpbook.ops.conv3x3 import reference
from warpbook.paths import DATA
from warpbook.runtime import devices
from warpbook.runtime.timer import capture_with_torch, event_times, time_calls

MODELS = {"resnet18": "resnet18.a1_in1k", "resnet50": "resnet50.a1_in1k"}
PHOTOGRAPH = DATA / "sample" / "chelsea.png"
LOGIT_LIMIT = 1e-4  # as a share of the largest logit
GRADIENT_LIMIT = 1e-4
LAYER_LIMIT = 5e-6
EAGER_ROUNDS, EAGER_SAMPLES = 10, 20
NEW_SIZES = [(side, side + 24) for side in range(160, 320, 16)]


class Agreement(NamedTuple):
    layer_errors: dict[str, float]  # against float64, each on the activations that reach it
    our_top_five: list[int]
    plain_top_five: list[int]
    logit_error: float
    gradient_error: float  # of all parameters' gradients as one vector, with the ReLUs set alike
    flips: int = 0  # ReLU inputs that rounding put on opposite sides of zero
    error_with_flips: float = 0

    @property
    def holds(self) -> bool:
        accurate = max(self.layer_errors.values()) <= LAYER_LIMIT
        same_classes = self.our_top_five == self.plain_top_five
        close = self.logit_error <= LOGIT_LIMIT and self.gradient_error <= GRADIENT_LIMIT
        return accurate and same_classes and close

    def __str__(self) -> str:
        worst = max(self.layer_errors, key=self.layer_errors.__getitem__)
        return (
            f"It {'agrees' if self.holds else 'DOES NOT AGREE'} with plain PyTorch, TF32 off.\n"
            f"  top five classes     {self.our_top_five}, plain PyTorch {self.plain_top_five}\n"
            f"  logits differ by     {self.logit_error:.1e} of the largest\n"
            f"  gradients differ by  {self.gradient_error:.1e}, and by {self.error_with_flips:.1e} "
            f"before {self.flips} ReLUs are set alike\n"
            f"  worst of {len(self.layer_errors)} layers   {self.layer_errors[worst]:.1e} "
            f"against float64 ({worst})"
        )


def load(model: str, weights: Path | None, photograph: Path) -> tuple[Any, Any]:
    """The network, and the photograph as a batch of one, both on the GPU."""
    torch_conv.library()
    try:
        import timm
    except ImportError:
        raise MissingLibrary("timm is not installed: pip install timm") from None
    source = {"file": str(weights)} if weights else {}
    network = timm.create_model(MODELS[model], pretrained=True, pretrained_cfg_overlay=source)
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with Image.open(photograph) as image:
        return network.eval().cuda(), prepare(image.convert("RGB"))[None].cuda()


def check(plain: Any, images: Any) -> Agreement:
    """The last image's logits, and the gradients of a training step on all of them.

    Among millions of ReLU inputs, a few lie so near zero that rounding decides their sign, and with
    it whether a gradient passes at all. So PyTorch's step is taken again with our signs.
    """
    import torch

    from warpbook.torch import accelerate, explain

    ours, alike = accelerate(copy.deepcopy(plain)), copy.deepcopy(plain)
    errors: dict[str, float] = {}
    signs: list[Any] = []
    flips: list[int] = []

    def check_layer(name: str, layer: Any, inputs: tuple[Any], output: Any) -> None:
        x, w, y = (
            each.detach().cpu().numpy() for each in (inputs[0][-1:], layer.weight, output[-1:])
        )
        errors[name] = relative_error(y, reference(x, w))

    def take_our_signs(layer: Any, inputs: tuple[Any]) -> Any:
        (x,) = inputs
        flipped = (x > 0) != signs.pop(0)
        flips.append(int(flipped.sum()))
        return x - 2 * x.detach() * flipped

    for (name, layer), twin in zip(ours.named_modules(), alike.modules(), strict=True):
        if explain(layer).get("") == "accelerated":
            layer.register_forward_hook(partial(check_layer, name))
        if isinstance(layer, torch.nn.ReLU):
            layer.register_forward_pre_hook(lambda _, inputs: signs.append(inputs[0] > 0))
            twin.register_forward_pre_hook(take_our_signs)
    with torch.backends.cudnn.flags(True, allow_tf32=False):
        our_logits, our_gradients = _step(ours, images)
        logits, gradients = _step(plain, images)
        gradient_error = relative_error(our_gradients, _step(alike, images)[1])
    logit_error = float((our_logits - logits).abs().max() / logits.abs().max())
    our_five, plain_five = (each.topk(5).indices.tolist() for each in (our_logits, logits))
    with_flips = relative_error(our_gradients, gradients)
    return Agreement(
        errors, our_five, plain_five, logit_error, gradient_error, sum(flips), with_flips
    )


def _step(network: Any, images: Any) -> tuple[Any, Any]:
    import torch

    logits = network(images)
    loss = torch.nn.functional.cross_entropy(logits, logits.new_zeros(len(images)).long())
    gradients = torch.autograd.grad(loss, list(network.parameters()))
    flat = torch.cat([each.flatten() for each in gradients])
    return logits[-1].detach().cpu(), flat.cpu().numpy()


def _forward(network: Any, images: Any, form: str) -> Callable[[], object]:
    memory_format = {"memory_format": getattr(torch_conv.library(), form)}
    return partial(copy.deepcopy(network).to(**memory_format), images.contiguous(**memory_format))


def race(plain: Any, images: Any) -> str:
    """Each side in its better memory format. In ours, PyTorch's own layers have TF32 off too.

    An eager pass may wait for the CPU, whose speed can change from one second to the next. So the
    sides take turns.
    """
    from warpbook.torch import accelerate

    torch = torch_conv.library()
    sides = {"ours": accelerate(copy.deepcopy(plain)), "TF32 off": plain, "TF32 on": plain}
    calls = {
        (side, form): _forward(sides[side], images, form)
        for side in sides
        for form in torch_conv.FORMATS
    }
    clocks: dict[str, Callable[[Any], list[float]]] = {
        "eager": lambda call: event_times(call, EAGER_SAMPLES),
        "graph": lambda call: [time_calls(call, capture=capture_with_torch).median_us],
    }
    lines = []
    for mode, clock in clocks.items():
        samples: dict[tuple[str, str], list[float]] = {key: [] for key in calls}
        for side, form in [*calls] * (EAGER_ROUNDS if mode == "eager" else 1):
            flags = {**torch_conv.AUTOTUNING, "allow_tf32": side == "TF32 on"}
            with torch.no_grad(), torch.backends.cudnn.flags(True, **flags):
                samples[side, form] += clock(calls[side, form])
        best = {
            side: min((statistics.median(samples[side, form]), form) for form in torch_conv.FORMATS)
            for side in sides
        }
        our_us, form = best.pop("ours")
        lines.append(f"Batch of {len(images)}, {mode}: {our_us:.0f} µs in {form}")
        lines += [
            f"  PyTorch, {side}: {us:.0f} µs in {form}, a speed-up of {us / our_us:.2f}×"
            for side, (us, form) in best.items()
        ]
    return "\n".join(lines)


def new_sizes(plain: Any, images: Any) -> str:
    """The first pass at each of ten image sizes, after one at the size of `images`."""
    from warpbook.torch import accelerate

    torch = torch_conv.library()
    seconds = []
    # Plain PyTorch goes second, and so finds cuDNN prepared for the layers that both sides share.
    for network in (accelerate(copy.deepcopy(plain), dynamic=True), plain):
        with torch.no_grad(), torch.backends.cudnn.flags(True, allow_tf32=False):
            network(images).cpu()
            start = time.perf_counter()
            for size in NEW_SIZES:
                network(torch.nn.functional.interpolate(images, size)).cpu()
            seconds.append(time.perf_counter() - start)
    return (
        f"Batch of {len(images)}, {len(NEW_SIZES)} new image sizes with dynamic=True: "
        f"{seconds[0]:.2f} s in all, and plain PyTorch {seconds[1]:.2f} s"
    )


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m warpbook.bench.resnet", description=__doc__)
    parser.add_argument("--weights", type=Path, help="a .safetensors file (downloads the model's)")
    parser.add_argument("--model", choices=MODELS, default="resnet18", help="(resnet18)")
    parser.add_argument("--image", type=Path, default=PHOTOGRAPH, help="(the sample photograph)")
    parser.add_argument("--batch", type=positive, nargs="+", default=[1, 32, 128])
    args = parser.parse_args(arguments)
    if args.weights and args.weights.suffix != ".safetensors":
        parser.error(f"--weights is {args.weights}; only a .safetensors file is read")
    for path in filter(None, (args.weights, args.image)):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    try:
        with devices.device("gpu"):
            network, image = load(args.model, args.weights, args.image)
            print(f"{MODELS[args.model]} on {torch_conv.library().cuda.get_device_name()}")
            for batch in args.batch:
                images = image.repeat(batch, 1, 1, 1)
                print(race(network, images), new_sizes(network, images), sep="\n", flush=True)
            # Last, because PyTorch keeps the first algorithm that it takes for a layer, and would
            # not tune those that the check had run.
            print(agreement := check(network, image.repeat(min(args.batch), 1, 1, 1)))
    except (MissingLibrary, SetupError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0 if agreement.holds else 1


if __name__ == "__main__":
    sys.exit(main())
