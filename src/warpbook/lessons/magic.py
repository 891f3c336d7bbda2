"""`%load_ext warpbook.lessons`: the magics `%%cuda` and `%starter`, and short tracebacks."""

from typing import Any

from IPython.display import display

from warpbook.errors import SourceError
from warpbook.lessons import exercises, practice
from warpbook.lessons.answers import cell_source, starter_cell
from warpbook.lessons.source import Markdown, fenced
from warpbook.runtime.module import Module

_USAGE = "Write `%%cuda NAME` to compile the cell as the module NAME, or `%%cuda --check EXERCISE`."


def load_ipython_extension(shell: Any) -> None:
    def cuda(line: str, cell: str) -> None:
        """Compile a cell of CUDA C++.

        %%cuda NAME              makes NAME a module, as `wb.load` does of a file
        %%cuda --check EXERCISE  judges the cell as the answer to an exercise
        """
        match line.split():
            case ["--check", name]:
                practice.check_cell(name, cell)
            case [name] if name.isidentifier():
                shell.user_ns.pop(name, None)  # after an error, the old kernel must not run on
                shell.user_ns[name] = Module(cell_source(cell))
            case _:
                # IPython's own UsageError leaves no error in the notebook for tools to find.
                raise ValueError(f"Cannot understand `%%cuda {line}`. {_USAGE}")

    def starter(line: str) -> None:
        """`%starter EXERCISE` adds a cell below that holds the starter, and judges it when run."""
        text = starter_cell(exercises.find(line.strip()))
        shell.set_next_input(text)
        display(
            Markdown(f"If no new cell has appeared, copy this into one:\n\n{fenced(text)}", text)
        )

    def show_error(shell: Any, *error: Any, tb_offset: int | None = None) -> None:
        """The message has the kernel's line, which the Python frames above it would only bury."""
        shell.showtraceback(error, exception_only=True)

    shell.register_magic_function(cuda, "cell")
    shell.register_magic_function(starter, "line")
    shell.set_custom_exc((SourceError,), show_error)
