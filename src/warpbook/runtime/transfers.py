"""Copies between the host and a GPU, and a way to leave them out when a call is timed.

A `Tape` listens to one run of a call and keeps both ends of each copy. In later runs it hands
those out in place of copying, so that only the kernels reach a CUDA graph.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from warpbook.runtime.base import Array

_tape: ContextVar["Tape | None"] = ContextVar("tape", default=None)

# A CUDA graph keeps the addresses that it captured, and CuPy's pool does not know that. So what
# a call allocates during a capture is never given back. PyTorch's allocator handles this itself.
_captured: list[Array] = []


def upload(cupy: Any, array: Array) -> Array:
    """A NumPy or CuPy array on the GPU."""
    tape = None if isinstance(array, cupy.ndarray) else _tape.get()
    return tape.upload(array) if tape else cupy.asarray(array)


def download(array: Array) -> Array:
    """A CuPy array on the host."""
    tape = _tape.get()
    return tape.download(array) if tape else array.get()


def keep_for_graph(arrays: list[Array]) -> None:
    tape = _tape.get()
    (tape.kept if tape else _captured).extend(arrays)


@dataclass
class _Upload:
    used: Array  # by the run that the tape listened to
    original: Array
    changed: bool = False
    spares: list[Array] = field(default_factory=list)  # one for each turn, if kernels change it


class Tape:
    """Each turn finds its arrays as the first did, so a kernel may count or append in place."""

    def __init__(self, cupy: Any) -> None:
        self.kept: list[Array] = []
        self._cupy = cupy
        self._pool = cupy.cuda.MemoryPool()  # a spare must not share memory with a temporary
        self._uploads: list[_Upload] = []
        self._downloads: list[Array] = []
        self._left: tuple[list[_Upload], list[Array]] | None = None  # None while listening
        self._turn = 0

    @property
    def changed_bytes(self) -> int:
        """What each turn needs of spare memory."""
        return sum(each.used.nbytes for each in self._uploads if each.changed)

    @contextmanager
    def listening(self) -> Iterator[None]:
        with self._in_use():
            yield
        for each in self._uploads:
            each.changed = each.used.tobytes() != each.original.tobytes()

    @contextmanager
    def playing(self) -> Iterator[None]:
        self._left = list(self._uploads), list(self._downloads)
        with self._in_use():
            yield
        self._turn += 1

    def rewind(self) -> None:
        """Undo what the turns so far did to their arrays."""
        self._turn = 0
        for each in self._uploads:
            for spare in each.spares:
                spare[...] = each.original

    def upload(self, array: Array) -> Array:
        if self._left is None:
            used = self._cupy.asarray(array)
            self._uploads.append(_Upload(used, used.copy(order="A")))
            return used
        if not self._left[0] or (entry := self._left[0].pop(0)).used.shape != array.shape:
            raise _unsteady()
        if not entry.changed:
            return entry.used
        if self._turn == len(entry.spares):
            with self._cupy.cuda.using_allocator(self._pool.malloc):
                entry.spares.append(self._cupy.empty_like(entry.original))
            if not self._cupy.cuda.get_current_stream().is_capturing():  # else `rewind` fills it
                entry.spares[-1][...] = entry.original
        return entry.spares[self._turn]

    def download(self, array: Array) -> Array:
        if self._left is None:
            self._downloads.append(array.get())
            return self._downloads[-1].copy()
        if not self._left[1] or (result := self._left[1].pop(0)).shape != array.shape:
            raise _unsteady()
        return result.copy()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        token = _tape.set(self)
        try:
            yield
        finally:
            _tape.reset(token)


def _unsteady() -> ValueError:
    return ValueError("A timed call is repeated, so it must make the same launches every time")
