"""The tuned 3×3 convolutions, on tensor cores at float32 accuracy."""

from collections.abc import Callable

from warpbook.ops.plan import ConvShape, Plan
from warpbook.ops.tuned import fused
from warpbook.ops.tuned.choice import plan_auto, plan_dynamic, plan_f4x4

# Each takes a shape, a data format and a limit on the workspace.
PLANNERS: dict[str, Callable[[ConvShape, str, int | None], Plan]] = {
    "f4x4": plan_f4x4,
    fused.MMA: lambda shape, data_format, _: fused.plan_mma(shape, data_format),
    fused.WGMMA: lambda shape, data_format, _: fused.plan_wgmma(shape, data_format),
}

__all__ = ["PLANNERS", "plan_auto", "plan_dynamic"]
