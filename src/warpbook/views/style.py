"""How every figure looks: colours, labels, the footer, and files that are the same each time."""

import io
import math
import textwrap
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import Bbox
from PIL import Image

from warpbook.bench.rows import PROXY_ROW, is_vendor
from warpbook.bench.runs import Run

INK, MUTED, RULE = "#1A1A1A", "#5F5F5F", "#E2E2E2"
CLEARING = {"facecolor": "white", "edgecolor": "none", "pad": 1}  # the box behind a label
DPI = 130
LONGEST_TEXT = 480  # letters in a title or a note
PHONE_WIDTH = 3.9  # inches, at which a screen of 390 pixels shows text at its natural size
_on_phone = ContextVar("on_phone", default=False)

# Okabe and Ito's colours, and Paul Tol's "muted" ones. Both sets are safe for colour-blind readers.
ORANGE, SKY, GREEN, BLUE = "#E69F00", "#56B4E9", "#009E73", "#0072B2"
VERMILION, PINK = "#D55E00", "#CC79A7"
SPARE_COLOURS = ("#332288", "#44AA99", "#882255", "#117733", "#DDCC77", "#AA4499", "#88CCEE")
GREYS = ("#707070", "#858585", "#9A9A9A")

# Our kernels have colours and the vendors' have greys, so a glance tells who is who.
COLOURS = {
    "auto": VERMILION,
    "direct": "#999933",
    "per_tile": "#DDCC77",
    "three_pass": "#44AA99",
    "fused_simple": "#332288",
    "fused_mma": "#AA4499",
    "fused_wgmma": "#117733",
    PROXY_ROW: "#CC6677",
    "f4x4": "#882255",
    "base": ORANGE,
    "base_local": PINK,
    "sts64": BLUE,
    "sts64_compact": SKY,
    "lds64": GREEN,
    "down_columns": ORANGE,
    "along_rows": BLUE,
    "naive": ORANGE,
    "naive_ptx": PINK,
    "tiled": BLUE,
    "tiled_ptx": SKY,
    "register_tiled": GREEN,
    "thread_per_column": BLUE,
    "warp_per_column": GREEN,
    "splitk": BLUE,
    "splitk_ptx": SKY,
    "csr": ORANGE,
    "one_group": BLUE,
    "no_overlap": SKY,
    "cusparse": "#BDBDBD",
    "cudnn_winograd": "#000000",
    "cudnn_winograd_nonfused": "#595959",
    "cudnn_tf32": "#B5B5B5",
}
LABELS = {
    "best_fp32": "best float32 vendor path",
    PROXY_ROW: "auto without wgmma",
    "cudnn_winograd": "cuDNN fused Winograd",
    "cudnn_winograd_nonfused": "cuDNN non-fused Winograd",
    "cudnn_implicit_precomp_gemm": "cuDNN precomputed implicit GEMM",
}
SPELLINGS = {
    **{name.lower(): name for name in ("cuDNN", "cuBLAS", "cuSPARSE", "CuPy", "NumPy", "NVRTC")},
    **{name: name.upper() for name in ("fft", "gemm", "gemv", "tf32", "csr", "cpu")},
    "torch": "PyTorch",
}
NOT_IN_FOOTER = ("warpbook", "python", "cuda_driver")

SETTINGS: dict[Any, Any] = {
    # An opaque white sheet with dark ink reads the same in a light and in a dark notebook.
    **dict.fromkeys(("figure.facecolor", "axes.facecolor", "savefig.facecolor"), "white"),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "text.usetex": False,
    "grid.color": RULE,
    "font.family": "DejaVu Sans",  # comes with Matplotlib, so it is the same everywhere
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "path",
    "svg.hashsalt": "warpbook",  # or else the ids in an SVG file are random
}


def colour(implementation: str) -> str:
    """The implementation's one colour. A name that is not listed gets one by its checksum."""
    choices = GREYS if is_vendor(implementation) else SPARE_COLOURS
    return COLOURS.get(implementation, choices[zlib.crc32(implementation.encode()) % len(choices)])


def label(implementation: str) -> str:
    """Our kernels go by the names that `kernel=` takes, and vendors by their own spelling."""
    if implementation in LABELS:
        return LABELS[implementation]
    if not is_vendor(implementation):
        return plain(implementation)
    return plain(" ".join(SPELLINGS.get(word, word) for word in implementation.split("_")))


def plain(text: object) -> str:
    """Text from a run, made safe to draw: Matplotlib reads what is between two $ as a formula."""
    printable = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return printable.replace("\\$", "$").replace("$", "\\$")


def provenance(run: Run) -> str:
    """The card, the libraries and the date, which belong beside every time."""
    libraries = ", ".join(
        f"{SPELLINGS.get(name, name)} {version}"
        for name, version in run.meta["versions"].items()
        if name not in NOT_IN_FOOTER
    )
    imported = "from the original benchmark's CSV" if run.meta.get("imported") else ""
    parts = (run.gpu, libraries, imported, run.date, "" if run.complete else "incomplete run")
    return " · ".join(part for part in parts if part)


def run_names(runs: Sequence[Run]) -> list[str]:
    """A different name for each run: its card, and its date and place if that is not enough."""
    for names in ([run.gpu for run in runs], [f"{run.gpu}, {run.date}" for run in runs]):
        if len(set(names)) == len(runs):
            return names
    return [f"{run.gpu}, {run.date} (run {place})" for place, run in enumerate(runs, 1)]


class Sheet(Figure):
    """A figure that a notebook shows as a cell's value, with no need of pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return preview(render(self, "png"))


@contextmanager
def for_phones() -> Iterator[None]:
    """Figures made in here are narrow, and their panels stand one above the other."""
    before = _on_phone.set(True)
    try:
        yield
    finally:
        _on_phone.reset(before)


def on_phone() -> bool:
    return _on_phone.get()


def new_figure(
    title: str, runs: Sequence[Run] = (), size: tuple[float, float] = (9, 4), note: str = ""
) -> Sheet:
    """An empty figure with its title, and a footer of the note and each run's provenance."""
    mpl.rcParams.update(SETTINGS)
    width, height = (PHONE_WIDTH, size[1]) if on_phone() else size
    figure = Sheet(figsize=(width, height), dpi=DPI, layout="constrained")
    heading = wrapped(title, 9.3 * width)
    _make_room(figure.suptitle(heading, x=0.008, ha="left", fontsize=12, fontweight="bold"), figure)
    if lines := [wrapped(line, 17.3 * width) for line in (note, *map(provenance, runs)) if line]:
        footer = figure.supxlabel("\n".join(lines), x=0.008, ha="left", fontsize=7.5, color=MUTED)
        _make_room(footer, figure)
    return figure


def per_run(
    title: str,
    runs: Sequence[Run],
    draw: Callable[..., str | None],
    columns: int = 1,
    size: tuple[float, float] = (9, 3.4),
    note: str = "",
    **subplots: Any,
) -> Sheet:
    """A figure with one row of axes, of the given size, for each run.

    `draw(run, *axes)` fills a row. It may return what it found, which then heads that row.
    """
    width, height = size
    grid = (1, columns)
    if on_phone():
        grid, height = (columns, 1), columns * (height - 0.5)
        subplots.pop("width_ratios", None)
    figure = new_figure(title, runs, (width, 0.5 + (height + 0.15) * len(runs)), note)
    rows = figure.subfigures(len(runs), 1, squeeze=False)[:, 0]
    for run, name, row in zip(runs, run_names(runs), rows, strict=True):
        finding = draw(run, *row.subplots(*grid, squeeze=False, **subplots).flat)
        if heading := ": ".join(filter(None, (name if len(runs) > 1 else None, finding))):
            heading = wrapped(heading, 13.5 * figure.get_figwidth())
            _make_room(row.suptitle(heading, x=0.008, ha="left", fontsize=9.5), figure)
    return figure


def _make_room(text: Text, figure: Figure) -> None:
    """On a phone a text takes many lines, which must not come out of the plot's height."""
    if on_phone():
        points = 1.2 * float(text.get_fontsize()) * len(text.get_text().splitlines())
        figure.set_figheight(figure.get_figheight() + points / 72)


def legend_above(axes: Axes, columns: int, **entries: Any) -> None:
    """A legend over the plot, where no line can cross it."""
    entries |= {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 1.1, "borderpad": 0}
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, fontsize=8, **entries)


def not_measured(axes: Axes, why: str) -> None:
    """Say why there is nothing to draw, in place of a plot of zeros."""
    axes.set_axis_off()
    place = {"ha": "center", "va": "center", "transform": axes.transAxes}
    axes.text(0.5, 0.5, wrapped(why, 44), None, color=MUTED, style="italic", **place)


def log_scale(axes: Axes, which: str, steps: Sequence[float] = (1,)) -> None:
    """A logarithmic "x" or "y" axis with plain numbers, at these multiples of each power of ten."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value)))
    axis.set_minor_formatter(NullFormatter())


def number(value: float) -> str:
    """Three significant digits, or all of the whole part: 0.123, 12.3, 1,234."""
    return f"{value:,.0f}" if abs(value) >= 99.95 or value == 0 else f"{value:#.3g}"


def render(figure: Figure, kind: str) -> bytes:
    """The figure as a "png" or "svg" file that holds no date and no random id."""
    file = io.BytesIO()
    metadata = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
    with mpl.rc_context(SETTINGS):
        _settle(figure)
        figure.savefig(file, format=kind, dpi=DPI, metadata=metadata)
    return file.getvalue()


def preview(png: bytes) -> tuple[bytes, dict[str, int]]:
    """A PNG for a notebook, and its display width. A palette makes it a third of the size."""
    image, file = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    image.quantize(method=Image.Quantize.FASTOCTREE).save(file, "png")
    return file.getvalue(), {"width": image.width * 100 // DPI}


def _tick(value: float) -> str:
    return f"{value:.0e}".replace("e-0", "e-") if value < 0.009 else f"{value:,.10g}"


def _settle(figure: Figure) -> None:
    """Lay the figure out once and for all.

    The solver's last digits differ from one process to the next, and SVG ids are hashes of them.
    """
    if not isinstance(engine := figure.get_layout_engine(), ConstrainedLayoutEngine):
        return
    engine.execute(figure)
    figure.set_layout_engine(None)  # unlike "none", this spares each save a trial drawing
    for part in figure.findobj(SubFigure):
        part.bbox_relative.set_points(part.bbox_relative.get_points().round(5))
    for axes in figure.findobj(Axes):
        if axes.get_axes_locator() is None:
            axes.set_position(Bbox(axes.get_position(original=True).get_points().round(5)))


def wrapped(text: str, letters: float) -> str:
    """Text that is safe to draw, in lines of at most so many letters. A long one is cut short."""
    most_lines = math.ceil(LONGEST_TEXT / letters)
    return textwrap.fill(plain(text), int(letters), max_lines=most_lines, placeholder=" …")
