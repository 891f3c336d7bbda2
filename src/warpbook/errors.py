"""The errors that point at a line of a kernel."""


class SourceError(Exception):
    """An error with a place in a kernel's source. `file` and `line` are None where unknown."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.line = line


class CompileError(SourceError):
    """The compiler refused a kernel."""


class CompileWarning(UserWarning):
    """The compiler took a kernel, but has a doubt about it."""


class KernelFault(SourceError):
    """A running kernel did something illegal. The simulator also gives the block and thread.

    `kind` names the check that found it, as `wb.load(ignore=...)` takes it.
    """

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        block: tuple[int, ...] | None = None,
        thread: tuple[int, ...] | None = None,
        kind: str | None = None,
    ) -> None:
        super().__init__(message, file, line)
        self.block = block
        self.thread = thread
        self.kind = kind


class SetupError(RuntimeError):
    """Something that the job needs is missing or broken. The message says how to mend it."""
