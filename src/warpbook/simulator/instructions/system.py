"""`printf`, `assert`, `trap`, the steps of a call, and hints that mean nothing to a simulator."""

import re
import sys
from collections.abc import Iterator

import numpy as np

from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.calls import MAX_DEPTH
from warpbook.simulator.faults import Fault
from warpbook.simulator.instructions.operands import U32, U64, results
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.memory import GENERIC_BASE, WINDOW_BITS
from warpbook.simulator.syntax import Array, Instruction, Operand, Symbol

MAX_PRINTS = 4096  # a GPU's buffer is bounded too

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t)?([a-zA-Z%])")
_INTEGER_BYTES = {None: 4, "hh": 1, "h": 2}  # any other length is 8
_GRID_SYNC = (
    "Syncing the whole grid needs a cooperative launch, which warpbook does not make. End the "
    "kernel here and leave the rest to a second launch, which starts when all blocks are done."
)
_STOPS = {
    "trap": "The kernel stopped itself with __trap().",
    "brkpt": "The kernel stopped itself with __brkpt().",
    "call.too_deep": f"Calls nest more than {MAX_DEPTH} deep, which is the simulator's limit. "
    "Does the recursion ever end?",
    "call.bad_pointer": "This function pointer points to no function of the right type.",
}


@decodes(r"(membar|fence)\b(?!\.proxy\.async(\.shared|$)).*")
def _fence(instruction: Instruction) -> Step:
    """Every store is visible at once, so only the race detector cares."""
    if not {"proxy", "mbarrier_init"}.isdisjoint(instruction.modifiers):
        return _hint(instruction)
    return lambda batch: batch.races.order.fence() if batch.races else None


@decodes(r"(prefetchu?|griddepcontrol|nanosleep|pmevent|discard|applypriority)\b.*")
def _hint(instruction: Instruction) -> Step:
    return lambda batch: None


@decodes(r"createpolicy\..*")
def _cache_policy(instruction: Instruction) -> Step:
    (write,) = results(instruction, U64)
    return lambda batch: write(batch, np.zeros((1, 1), U64))


@decodes("|".join(map(re.escape, _STOPS)))
def _stop(instruction: Instruction) -> Step:
    in_groups = any(file.endswith("cooperative_groups.h") for file, _ in instruction.locations[:1])

    def step(batch: Batch) -> None:
        code = batch.context.launch.instructions
        syncs_grid = in_groups and any("%envreg" in each.text for each in code)
        batch.forbid(batch.mask, _GRID_SYNC if syncs_grid else _STOPS[instruction.opcode])

    return step


@decodes(r"call\.copy")
def _copy_parameter(instruction: Instruction) -> Step:
    """Not PTX: `calls` emits it to pass an argument or a result."""
    target, source = map(_span, instruction.operands)

    def step(batch: Batch) -> None:
        for local in (batch.local, batch.unset.local if batch.unset else None):
            if local is not None:
                np.copyto(local[..., target], local[..., source], where=batch.mask[..., None])

    return step


def _span(variable: Operand) -> slice:
    """Where in local memory a function's parameter is."""
    assert isinstance(variable, Symbol)
    return slice(variable.address, variable.address + variable.size)


class _Thread:
    """One thread's view of memory, for the functions that follow pointers one at a time."""

    def __init__(self, batch: Batch, lane: tuple[int, int]) -> None:
        self.batch, self.lane = batch, lane

    def parameter(self, operand: Operand) -> Array:
        return self.batch.local[self.lane][_span(operand)]

    def pointer(self, operand: Operand) -> int:
        return int(self.parameter(operand).view(U64)[0])

    def bytes_from(self, address: int) -> Array:
        """The bytes from a generic address to the end of whatever it points into."""
        batch = self.batch
        spans = [
            (GENERIC_BASE["local"], batch.local[self.lane]),
            (GENERIC_BASE["shared"], batch.shared[self.lane[0]]),
        ]
        if region := batch.context.memory.regions.get(address >> WINDOW_BITS):
            spans.append((region.base, region.data))
        for base, data in spans:
            if base <= address < base + len(data):
                return data[address - base :]
        raise Fault(
            f"printf follows the bad pointer {address:#x}. Do its arguments match its format?",
            self.lane,
        )

    def check_is_set(self, address: int) -> None:
        flags = self.batch.unset.local if self.batch.unset else None
        offset = address - GENERIC_BASE["local"]
        if flags is not None and 0 <= offset < flags.shape[-1] and flags[self.lane][offset]:
            raise Fault(
                "printf prints a value that nothing has set. Do its arguments match its format?",
                self.lane,
                "unset_value",
            )

    def string(self, address: int) -> str:
        return self.bytes_from(address).tobytes().partition(b"\0")[0].decode(errors="replace")


def _format(thread: _Thread, template: str, cursor: int) -> tuple[str, int]:
    """C's printf on the arguments packed at `cursor`. Also returns how many it used."""
    count = 0

    def argument(code: str) -> Array:
        nonlocal cursor, count
        size = np.dtype(code).itemsize
        start = cursor + -cursor % size
        cursor, count = start + size, count + 1
        thread.bytes_from(cursor - 1)
        thread.check_is_set(start)
        return thread.bytes_from(start)[:size].view(code)

    def convert(match: re.Match[str]) -> str:
        flags, width, precision, length, kind = match.groups()
        if kind not in "diuoxXcspeEfFgGaA":
            return "%" if kind == "%" else match[0]
        width, precision = (
            str(argument("i4")[0]) if each == "*" else each for each in (width, precision)
        )
        spec = f"%{flags}{width}" + ("" if precision is None else f".{precision}")
        if kind in "sp":
            address = int(argument("u8")[0])
            if kind == "p":
                return f"{spec}s" % (hex(address) if address else "(nil)")
            return f"{spec}s" % (thread.string(address) if address else "(null)")
        if kind in "eEfFgGaA":
            number = float(argument("f8")[0])
            if kind in "aA":
                text = re.sub(r"\.?0*p", "p", number.hex())
                return text if kind == "a" else text.upper()
            return (spec + kind) % number
        size, sign = _INTEGER_BYTES.get(length, 8), "i" if kind in "di" else "u"
        integer = int(argument(f"{sign}{max(size, 4)}").astype(f"{sign}{size}")[0])
        if "#" in flags and (kind == "o" or integer == 0):  # Python would write 0o10 and 0x0
            spec = spec.replace("#", "")
            if kind == "o" and precision is None and integer:
                spec += f".{len(f'{integer:o}') + 1}"
        return (spec + kind) % (integer % 256 if kind == "c" else integer)

    return _CONVERSION.sub(convert, template), count


def _running_threads(batch: Batch) -> Iterator[_Thread]:
    for block, thread in np.argwhere(batch.full(batch.mask)).tolist():
        yield _Thread(batch, (block, thread))


@decodes(r"vprintf")
def _printf(instruction: Instruction) -> Step:
    result, template, arguments = instruction.operands

    def step(batch: Batch) -> None:
        if batch.unset and batch.unset.local is not None:
            batch.unset.local[..., _span(result)] = 0
        for thread in _running_threads(batch):
            if (printed := next(batch.context.printed)) >= MAX_PRINTS:
                if printed == MAX_PRINTS:
                    print(f"[The rest is dropped: a launch may call printf {MAX_PRINTS:,} times.]")
                return
            text = thread.string(thread.pointer(template))
            text, count = _format(thread, text, thread.pointer(arguments))
            sys.stdout.write(text)
            thread.parameter(result).view(U32)[0] = count

    return step


@decodes(r"__assertfail")
def _assert(instruction: Instruction) -> Step:
    def step(batch: Batch) -> None:
        thread = next(_running_threads(batch))
        condition = thread.string(thread.pointer(instruction.operands[0]))
        raise Fault(f"Assertion `{condition}` failed.", thread.lane)

    return step
