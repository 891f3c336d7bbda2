"""Compare what a kernel wrote with what it should have, and show where they differ."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from warpbook import simulator
from warpbook.bench.trial import INTEGER_POISON
from warpbook.lessons.exercise import Case, Output
from warpbook.runtime.base import Array
from warpbook.runtime.module import CheckedKernel
from warpbook.views import style

RIGHT, WRONG, UNWRITTEN = range(3)
_STATES = {"right": style.SKY, "wrong": style.VERMILION, "never written": "#3A3A3A"}
_FLOAT_POISON = np.uint32(0x7FC5EEDB).view(np.float32)  # a NaN that no arithmetic makes up
_EXAMPLES = 3
_ROW = 32  # a vector is drawn in rows of a warp's width


class Launch:
    """Fresh arrays for one case: copies of its inputs, and its outputs before they are written."""

    def __init__(self, case: Case) -> None:
        self.case, given = case, case.args.items()
        self.inputs = {name: each.copy() for name, each in given if isinstance(each, np.ndarray)}
        self.outputs = {
            name: Comparison(name, each) for name, each in given if isinstance(each, Output)
        }

    def run(self, kernel: CheckedKernel) -> None:
        arrays = self.inputs | {name: output.array for name, output in self.outputs.items()}
        args = [arrays.get(name, value) for name, value in self.case.args.items()]
        poisoned = [each.array for each in self.outputs.values() if each.output.initial is None]
        with simulator.unset(poisoned):
            kernel(self.case.grid, self.case.block, args, self.case.shared_mem)


class Comparison:
    """One output of one launch. Pass `array` to the kernel, and then ask for the `problem`."""

    def __init__(self, name: str, output: Output) -> None:
        self.name, self.output = name, output
        self.expected = np.asarray(output.expected)
        self.exact = self.expected.dtype.kind != "f"
        dtype = self.expected.dtype if self.exact else np.dtype(np.float32)
        self.poison = np.array(INTEGER_POISON if self.exact else _FLOAT_POISON).astype(dtype)
        self.array = np.empty(self.expected.shape, dtype)
        self.array[...] = self.poison if output.initial is None else output.initial

    def states(self) -> Array:
        """RIGHT, WRONG or UNWRITTEN for each element."""
        bits = f"u{self.array.itemsize}"
        unwritten = self.array.view(bits) == self.poison.view(bits)
        return np.select([self._close(self.array), unwritten], [RIGHT, UNWRITTEN], WRONG)

    def problem(self) -> str | None:
        states = self.states()
        if (states == RIGHT).all():
            return None
        counts = {state: np.count_nonzero(states == n) for n, state in enumerate(_STATES)}
        found = [f"{count:,} {state}" for state, count in counts.items() if count]
        lines = [f"Of the {states.size:,} elements of {self.name}: {', '.join(found)}."]
        for index in map(tuple, np.argwhere(states != RIGHT)[:_EXAMPLES].tolist()):
            got = f"is {self._number(self.array[index])}"
            got = "was never written" if states[index] == UNWRITTEN else got
            element = f"{self.name}[{', '.join(map(str, index))}]"
            lines.append(f"  {element} {got}, and should be {self._number(self.expected[index])}")
        return "\n".join(lines)

    def advice(self) -> str:
        """What the pattern of the mistakes suggests, if anything."""
        states = self.states()
        if (states == UNWRITTEN).all():
            return f"`{self.name}` starts out full of junk, and no thread has replaced it yet."
        if (states == UNWRITTEN).any():
            return "Work out which thread should have written the first missing element."
        if self.output.initial is not None and (self.array == self.output.initial).all():
            return f"`{self.name}` is as it was before the launch."
        if np.isnan(self.array).any():
            return "A NaN comes from 0/0, from ∞ − ∞, or from a value read before it was written."
        if self._close(_in_order_of(self.array, self.expected)).all():
            return "The values are right, but in the wrong places. Look at the indices."
        return ""

    def picture(self) -> Figure:
        """A map of the output. All axes but the last are stacked into rows."""
        states, name = self.states(), self.name
        if states.ndim < 2:
            spare = np.full(-states.size % _ROW, np.nan)
            grid = np.append(states, spare).reshape(-1, _ROW)
            labels = (f"index % {_ROW}", f"index // {_ROW}")
        else:
            grid = states.reshape(-1, states.shape[-1])
            labels = ("column", "row") if states.ndim == 2 else ("last index", "the other indices")
        height = float(np.clip(1.3 + 4 * grid.shape[0] / grid.shape[1], 1.6, 3))
        figure = style.new_figure(f"Where {name} is wrong", size=(6.5, height))
        axes = figure.subplots()
        colours = ListedColormap(list(_STATES.values()))
        axes.imshow(grid, colours, vmin=0, vmax=2, aspect="auto", interpolation="nearest")
        axes.set(xlabel=labels[0], ylabel=labels[1])
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        keys = [Patch(color=colour, label=state) for state, colour in _STATES.items()]
        axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))
        return figure

    def _close(self, array: Array) -> Array:
        if self.exact:
            return array == self.expected
        size = np.abs(self.expected) + np.sqrt(np.mean(np.square(self.expected)))
        with np.errstate(invalid="ignore"):  # a NaN is close to nothing
            return np.abs(array - self.expected) <= self.output.tolerance * size

    def _number(self, value: np.generic) -> str:
        return str(value) if self.exact else f"{value:.7g}"


def _in_order_of(values: Array, model: Array) -> Array:
    """`values`, moved about so that its smallest is where `model` has its smallest, and so on."""
    ranks = model.argsort(axis=None).argsort()
    return np.sort(values, axis=None)[ranks].reshape(model.shape)
