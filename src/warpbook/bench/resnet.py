"""A pretrained ResNet-18 whose stride-1 3×3 layers go through `conv3x3`, beside plain PyTorch.

Run `python -m warpbook.bench.resnet`. It needs a GPU, PyTorch and timm.
"""

import argparse
import copy
import sys
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from warpbook.bench.baselines import torch_conv
from warpbook.bench.experiment import positive
from warpbook.bench.trial import MissingLibrary
from warpbook.errors import SetupError
from warpbook.ops.accuracy import relative_error
from warpbook.ops.conv3x3 import conv3x3, reference
from warpbook.paths import DATA
from warpbook.runtime import devices
from warpbook.runtime.timer import capture_with_torch, time_calls

MODEL = "resnet18.a1_in1k"
PHOTOGRAPH = DATA / "sample" / "chelsea.png"
LOGIT_LIMIT = 1e-4  # as a share of the largest logit
LAYER_LIMIT = 5e-6


class Comparison(NamedTuple):
    layer_errors: dict[str, float]  # against float64, each on the activations that reach it
    our_top_five: list[int]
    plain_top_five: list[int]
    logit_error: float
    our_us: float
    plain_us: float

    @property
    def agrees(self) -> bool:
        accurate = max(self.layer_errors.values()) <= LAYER_LIMIT
        same_classes = self.our_top_five == self.plain_top_five
        return accurate and same_classes and self.logit_error <= LOGIT_LIMIT


def route_through_conv3x3(network: Any) -> dict[str, Any]:
    """Make the layers that `conv3x3` can do call it, for inference. Returns them by name."""
    conv2d = torch_conv.library().nn.Conv2d
    wanted = {"kernel_size": (3, 3), "stride": (1, 1), "padding": (1, 1), "dilation": (1, 1)}
    wanted_too = {"groups": 1, "bias": None, "padding_mode": "zeros"}
    layers = {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, conv2d)
        and all(getattr(layer, key) == value for key, value in (wanted | wanted_too).items())
    }
    for layer in layers.values():
        layer.forward = partial(conv3x3, w=layer.weight.detach())
    return layers


def load(weights: Path | None, photograph: Path) -> tuple[Any, Any]:
    """The network, and the photograph as a batch of one, both on the GPU."""
    torch_conv.library()
    try:
        import timm
    except ImportError:
        raise MissingLibrary("timm is not installed: pip install timm") from None
    source = {"file": str(weights)} if weights else {}
    network = timm.create_model(MODEL, pretrained=True, pretrained_cfg_overlay=source)
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with Image.open(photograph) as image:
        return network.eval().cuda(), prepare(image.convert("RGB"))[None].cuda()


def compare(plain: Any, image: Any, batch: int) -> Comparison:
    """Check on the one image, and time on a batch of copies of it, both as CUDA graphs."""
    torch, xp = torch_conv.library(), devices.current_device().xp
    ours = copy.deepcopy(plain)
    errors: dict[str, float] = {}

    def check_layer(name: str, layer: Any, inputs: tuple[Any], output: Any) -> None:
        x, w, y = (xp.from_dlpack(each.detach()) for each in (*inputs, layer.weight, output))
        errors[name] = relative_error(y[-1:], reference(x[-1:], w))

    hooks = [
        layer.register_forward_hook(partial(check_layer, name))
        for name, layer in route_through_conv3x3(ours).items()
    ]
    images = image.repeat(batch, 1, 1, 1)
    with torch.no_grad(), torch.backends.cudnn.flags(True, benchmark=True, allow_tf32=False):
        our_logits, plain_logits = ours(images)[-1], plain(images)[-1]
        for hook in hooks:
            hook.remove()
        our_us, plain_us = (
            time_calls(partial(network, images), capture=capture_with_torch).median_us
            for network in (ours, plain)
        )
    logit_error = float((our_logits - plain_logits).abs().max() / plain_logits.abs().max())
    our_five, plain_five = (each.topk(5).indices.tolist() for each in (our_logits, plain_logits))
    return Comparison(errors, our_five, plain_five, logit_error, our_us, plain_us)


def describe(found: Comparison, batch: int) -> str:
    worst = max(found.layer_errors, key=found.layer_errors.__getitem__)
    return (
        f"Batch of {batch}: {'agrees' if found.agrees else 'DOES NOT AGREE'}\n"
        f"  top five classes  {found.our_top_five}, plain PyTorch {found.plain_top_five}\n"
        f"  logits differ by  {found.logit_error:.1e} of the largest\n"
        f"  worst of {len(found.layer_errors)} layers {found.layer_errors[worst]:.1e} "
        f"against float64 ({worst})\n"
        f"  time              {found.our_us:.0f} µs, plain PyTorch with TF32 off "
        f"{found.plain_us:.0f} µs ({found.plain_us / found.our_us:.2f}×)"
    )


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m warpbook.bench.resnet", description=__doc__)
    parser.add_argument("--weights", type=Path, help=f"a .safetensors file (downloads {MODEL})")
    parser.add_argument("--image", type=Path, default=PHOTOGRAPH, help="(the sample photograph)")
    parser.add_argument("--batch", type=positive, nargs="+", default=[1, 32, 128])
    args = parser.parse_args(arguments)
    if args.weights and args.weights.suffix != ".safetensors":
        parser.error(f"--weights is {args.weights}; only a .safetensors file is read")
    for path in filter(None, (args.weights, args.image)):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    agreed = []
    try:
        with devices.device("gpu"):
            network, image = load(args.weights, args.image)
            print(f"{MODEL} on {torch_conv.library().cuda.get_device_name()}")
            for batch in args.batch:
                found = compare(network, image, batch)
                print(describe(found, batch))
                agreed.append(found.agrees)
    except (MissingLibrary, SetupError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
