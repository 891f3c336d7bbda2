"""Follows a value that is undefined, and blames its origin once the value is used.

It may come from memory or a register that nothing set, from a shuffle with an absent lane, or from
a division by zero. That alone proves nothing. The compiler turns `i < n ? tile[i] : 0` into a load
and a choice and copies a struct together with its padding, and a reduction drops what its upper
lanes fetch. So each register carries a mark for each thread, arithmetic and shuffles pass marks on,
and the fault comes when a marked value is stored, is an address or decides a branch.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from warpbook.simulator import flow, idioms
from warpbook.simulator.access import Place
from warpbook.simulator.batch import Batch
from warpbook.simulator.faults import Fault
from warpbook.simulator.instructions.operands import PRED, reader, unsigned, vector
from warpbook.simulator.syntax import Array, DType, Instruction, Not, Operand, Register

# A mark is one int64: a level, the origin's number, the thread there, and a detail for the message.
# Zero means a good value. Origin 0 is an unset register, and the first line to use it is blamed.
_LEVEL_SHIFT, _ORIGIN_SHIFT, _THREAD_SHIFT = 60, 42, 32
_ORIGIN = (1 << _LEVEL_SHIFT) - (1 << _ORIGIN_SHIFT)
# What may be padding may be stored anywhere, and what has only been moved, in local memory.
_PADDING, _MOVED, _COMPUTED = (level << _LEVEL_SHIFT for level in (1, 2, 3))
_MOVES, _PACKS = ("mov", "cvt"), ("prmt", "bfi")
_GOOD = np.zeros((1, 1), np.int64)

_UNSET_LOCAL = (
    "Read of a local array or variable that nothing has set. It does not start as zeros: declare "
    "an array as in `float sums[8] = {};`."
)
_UNSET_REGISTER = (
    "This line uses a variable, held in a register, that nothing has set. A variable does not "
    "start as zero: declare it as in `float sum = 0;`."
)
_UNSET_OPERAND = (
    "This asm statement uses a register that nothing has set. If it reads one of its outputs, bind "
    'that with "+" in place of "=", as in "+r"(sum), and give the variable a value first.'
)


class _Origin(NamedTuple):
    instruction: Instruction
    kind: str
    explain: Callable[[int], str]  # the message, from a mark's detail


class UnwrittenValues:
    """The marks of one batch's registers. In most kernels there never are any."""

    def __init__(self, batch: Batch, unset_slots: Iterable[int]) -> None:
        self.batch = batch
        self.origins: list[_Origin] = []
        self.numbers: dict[tuple[Instruction, object], int] = {}
        self.marks: dict[int, Array] = {}  # by slot
        self.local: Array | None = None  # laid out as local memory is: 0 where a byte is set
        if "unset_value" in batch.context.checks:
            self.marks = dict.fromkeys(unset_slots, _GOOD + _MOVED)
            self.local = np.ones_like(batch.local)

    def _origin(self, what: object, kind: str, explain: Callable[[int], str]) -> Array:
        """Each thread's mark, without level and detail, for a value of the running instruction."""
        instruction = self.batch.instruction
        if (instruction, what) not in self.numbers:
            self.origins.append(_Origin(instruction, kind, explain))
            self.numbers[instruction, what] = len(self.origins)
        return self.numbers[instruction, what] << _ORIGIN_SHIFT | self.batch.thread << _THREAD_SHIFT

    def undefined(
        self, where: Array, kind: str, explain: Callable[[int], str], detail: Array = _GOOD
    ) -> None:
        """Mark the result of the running instruction, in the threads `where` it means nothing."""
        result, where = vector(self.batch.instruction.operands[0])[0], where & self.batch.mask
        if kind in self.batch.context.checks and isinstance(result, Register) and where.any():
            self.set(result, self._origin(kind, kind, explain) | _COMPUTED | detail, where)

    def shuffled(self, exchange: Callable[[Array], Array]) -> None:
        """The running shuffle takes marks along with its values."""
        results, source = self.batch.instruction.operands[:2]
        marks = exchange(self.of(source))
        for result, mark in zip(vector(results), (marks, _GOOD), strict=False):
            if isinstance(result, Register):
                self.set(result, mark, self.batch.mask)

    def _read_from(self, place: Place) -> Array:
        start = place.region.base if place.region else 0
        origin = self._origin(start, "unset_value", _explainer(self.batch, place))
        return origin | (place.address - start) % (1 << _THREAD_SHIFT)

    def multiplied(self, place: Place, unwritten: Array) -> Array:
        """Each thread's mark for what the running `wgmma` makes of memory that may be unwritten."""
        if "unset_value" in self.batch.context.checks and unwritten.any():
            return np.where(unwritten, self._read_from(place) | _COMPUTED, 0)
        return _GOOD

    def loaded(self, place: Place, width: int, unwritten: Array, at_once: bool = False) -> None:
        """Mark the running load's results. `unwritten` is (blocks or 1, threads, words).

        Padding follows a member, so a result counts as written if its first word is.
        """
        batch, instruction = self.batch, self.batch.instruction
        if "unset_value" not in batch.context.checks:
            return
        marks = self._read_from(place)
        if at_once:
            first = unwritten.argmax(axis=2) * (width // unwritten.shape[2])
            self.use(marks + first, np.logical_or.reduce(unwritten, axis=2))
        parts = vector(instruction.operands[0])
        code = batch.context.launch.instructions
        may_be_padding = ~unwritten[..., 0] | idioms.follows_a_member(instruction, code)
        marks = marks | np.where(may_be_padding, _PADDING, _MOVED)
        for i, part in enumerate(parts):
            here = unwritten[..., i * unwritten.shape[2] // len(parts)]
            if isinstance(part, Register) and part.is_read and here.any():
                self.set(part, marks + i * width // len(parts), here)

    def loaded_locally(self, place: Place, dtype: DType, count: int) -> None:
        if self.local is not None:
            flags = replace(place, data=self.local.reshape(-1)).read(unsigned(dtype), count)
            if any(each.any() for each in flags):
                unset = np.stack([(each & 1 != 0) & place.mask for each in flags], axis=-1)
                self.loaded(
                    place, count * dtype.itemsize, unset, self.batch.instruction.name != "ld"
                )

    def stored(self, place: Place, dtype: DType) -> None:
        """Check the values of the running store. Local memory remembers those that are unset."""
        is_local = place.space == "local"
        if not (self.marks or is_local):
            return
        marks = list(map(self.of, vector(self.batch.instruction.operands[1])))
        for i, mark in enumerate(marks):
            if mark is not _GOOD:
                # An unset register after a vector's first may be padding too.
                least = np.where(is_local | ((mark & _ORIGIN == 0) & (i > 0)), _COMPUTED, _MOVED)
                self.use(mark, place.mask & (mark >= least))
        if is_local and self.local is not None:
            ones = np.ones(dtype.itemsize, np.uint8).view(unsigned(dtype))
            flags = [ones * (mark != 0) for mark in marks]
            replace(place, data=self.local.reshape(-1)).write(self.batch, flags)

    def follow(self, instruction: Instruction) -> None:
        """Check an instruction that is about to run, and give its results their marks."""
        written, read = flow.registers_of(instruction)
        if not any(register.slot in self.marks for register in written + read):
            return
        mask, mark = self.batch.mask, _GOOD
        if instruction.guard is not None:
            self.use(self.of(instruction.guard), mask)
            mask = mask & reader(instruction.guard, PRED)(self.batch)
        if instruction.name == "st":  # `stored` sees to the values
            self.use(self.of(getattr(instruction.operands[0], "base", None)), mask)
            return
        if instruction.name == "wgmma":  # it passes on the marks of its accumulators itself
            self.use(reduce(_worse, map(self.of, read[len(written) :]), _GOOD), mask)
            return
        if instruction.name == "shfl":  # and `shuffled` to this one
            self.use(reduce(_worse, map(self.of, instruction.operands[2:])), mask)
            return
        marks = reduce(_worse, map(self.of, read), _GOOD)
        if not written or instruction.name in ("ld", "ldu", "atom") or _is_joint(instruction):
            self.use(marks, mask)
        elif marks is not _GOOD:
            mark = self._result(instruction, marks)
        for register in written:
            self.set(register, mark, mask)

    def _result(self, instruction: Instruction, marks: Array) -> Array:
        """The result's marks, given those of all sources. Some results ignore a source."""
        sources = instruction.operands[1:]
        if instruction.name == "selp":
            one, other, condition = map(self.of, sources)
            chosen = np.where(reader(sources[2], PRED)(self.batch), one, other)
            return _worse(self._computed(condition), chosen)
        if instruction.name in _PACKS or isinstance(sources[0], tuple):
            # The compiler builds a word from its parts on top of a register that is unset.
            return np.where(marks & _ORIGIN == 0, 0, marks)
        if instruction.name == "and" or instruction.opcode == "or.pred":
            for source in sources:
                decides = reader(source, instruction.dtype)(self.batch) == (
                    instruction.name == "or"
                )
                marks = np.where(decides & (self.of(source) == 0), 0, marks)
        return marks if instruction.name in _MOVES else self._computed(marks)

    def _computed(self, marks: Array) -> Array:
        return marks if marks is _GOOD else np.where(marks, self._blamed(marks) | _COMPUTED, 0)

    def _blamed(self, marks: Array) -> Array:
        """The marks, with the running instruction as the origin of those that have none."""
        is_new = (marks != 0) & (marks & _ORIGIN == 0)
        if not is_new.any():
            return marks
        in_asm = self.batch.context.sources.asm(self.batch.instruction)
        message = _UNSET_OPERAND if in_asm else _UNSET_REGISTER
        origin = self._origin("register", "unset_value", lambda _: message)
        return np.where(is_new, marks | origin, marks)

    def of(self, operand: Operand) -> Array:
        """An operand's mark in each thread."""
        register = operand.register if isinstance(operand, Not) else operand
        return self.marks.get(register.slot, _GOOD) if isinstance(register, Register) else _GOOD

    def set(self, register: Register, mark: Array, mask: Array) -> None:
        old = self.marks.pop(register.slot, _GOOD)
        if mark is not _GOOD or old is not _GOOD:
            marks = np.where(mask, mark, old * self.batch.live)
            if marks.any():
                self.marks[register.slot] = marks

    def use(self, marks: Array, mask: Array) -> None:
        """Fault at its origin, if a thread in `mask` has a mark."""
        batch, used = self.batch, (marks != 0) & mask
        if used.any():
            lane = batch.first(used)
            mark = int(batch.full(self._blamed(marks))[lane])
            origin = self.origins[((mark & _ORIGIN) >> _ORIGIN_SHIFT) - 1]
            thread, detail = divmod(mark % (1 << _ORIGIN_SHIFT), 1 << _THREAD_SHIFT)
            batch.instruction = origin.instruction
            raise Fault(origin.explain(detail), (lane[0], thread), origin.kind)


def _explainer(batch: Batch, place: Place) -> Callable[[int], str]:
    if region := place.region:
        return lambda byte: (
            f"{region.name} was read before it was set: nothing has written "
            f"{region.describe(region.base + byte)} yet. An output does not start as zeros. Assign "
            "with `=`, or sum in a variable that starts at 0 and store that."
        )
    if place.space == "local":
        return lambda _: _UNSET_LOCAL
    layout = batch.context.shared
    wait = "a wait at an mbarrier" if batch.mbarriers else "a __syncthreads()"
    return lambda address: (
        f"Read of unwritten shared memory: nothing has written {layout.describe(address)}. Shared "
        f"memory does not start as zeros. Is a store skipped at an edge, or {wait} missing?"
    )


def _worse(one: Array, other: Array) -> Array:
    if one is _GOOD or other is _GOOD:
        return other if one is _GOOD else one
    return np.where(one >> _LEVEL_SHIFT >= other >> _LEVEL_SHIFT, one, other)


def _is_joint(instruction: Instruction) -> bool:
    return flow.is_warp_wide(instruction) or flow.is_barrier(instruction)
