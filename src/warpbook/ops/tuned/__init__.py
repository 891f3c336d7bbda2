"""The tuned 3×3 convolutions, on tensor cores at float32 accuracy."""

from warpbook.ops.tuned.choice import plan_auto, plan_dynamic, plan_f4x4

PLANNERS = {"f4x4": plan_f4x4}

__all__ = ["PLANNERS", "plan_auto", "plan_dynamic"]
