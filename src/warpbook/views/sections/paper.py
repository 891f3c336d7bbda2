"""The paper's own experiments."""

from warpbook.views.paper import costs, heat_map, speedups, throughput
from warpbook.views.section import Captioned, Section
from warpbook.views.shapes import paper_cases

SECTION = Section(
    order=10,
    title="The paper's experiments",
    text=(
        "The fused Winograd kernel in its four output layouts, beside cuDNN's algorithms, on "
        "ResNet's four 3×3 layers at four batch sizes. As in the paper, our kernels run in CHWN "
        "and cuDNN in NCHW with TF32 off, and our times include the filter transform. An algorithm "
        "that cuDNN refuses is marked `unsupported`, and no other takes its place."
    ),
    needs=lambda run: bool(paper_cases(run)),
    figures={
        "tflops": Captioned(
            throughput.figure,
            "The rate of the four layouts and of cuDNN's Winograd on each shape, by the paper's "
            "formula and by the true one.",
        ),
        "speedup_winograd": Captioned(
            speedups.over_winograd,
            "Speed-up of the four layouts over cuDNN's fused Winograd, which is the paper's "
            "headline, and over its non-fused one.",
        ),
        "speedup_algorithms": Captioned(
            heat_map.figure,
            "Speed-up of `sts64` over each of cuDNN's algorithms on each shape, and the means "
            "beside the published ones.",
        ),
        "layouts_over_base": Captioned(
            speedups.over_base,
            "Speed-up of each output layout over `base`, and over `base_local` where the run has "
            "it.",
        ),
        "workspace": Captioned(
            costs.workspace,
            "The scratch memory that each algorithm asks for on the paper's shapes.",
        ),
        "error_against_time": Captioned(
            costs.error_against_time,
            "The error and the time of each implementation on the paper's shapes.",
        ),
    },
    tables={
        "paper_times": Captioned(
            throughput.table, "Median times on the paper's shapes, and both rates of `sts64`."
        )
    },
)
