"""Run a notebook with papermill, in this Python, and strip the result for storing."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from warpbook.views.stills import keep_stills

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
_PAPERMILLS = {"injected-parameters", "papermill-error-cell-tag"}  # tags of the cells that it adds
_FOLDED = {"collapsed": True, "jupyter": {"outputs_hidden": True}}  # until the reader runs the cell


class NotebookFailed(Exception):
    """A cell raised, or the kernel died. The message names the cell."""


class _ThisPython(AsyncKernelManager):
    """With no folders to search, Jupyter takes the ipykernel of the running interpreter.

    Otherwise "python3" could be any environment that the user once registered under that name.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **settings)
        if self.has_trait("transport_encryption") and zmq.has("curve"):
            self.transport_encryption = "auto"


def execute(
    notebook: Path,
    executed: Path,
    parameters: Mapping[str, Any] = {},
    *,
    cwd: Path | None = None,
    echo: bool = False,
) -> None:
    """With `echo`, what the notebook prints is passed on as it prints it."""
    started: list[str] = []
    errors: list[dict[str, Any]] = []

    def note_start(cell: Any, cell_index: int) -> None:
        started.append(cell.source)

    def note_error(cell: Any, cell_index: int, execute_reply: Any) -> None:
        if "raises-exception" not in _tags(cell):
            errors.append(execute_reply["content"])

    def failure(what: str) -> NotebookFailed:
        source = "".join(f"\n    {line}" for line in started[-1].splitlines())
        return NotebookFailed(f"{notebook.name} failed in cell [{len(started)}]:{source}\n{what}")

    try:
        papermill.execute_notebook(
            _literal(notebook),
            _literal(executed),
            dict(parameters),
            kernel_name=NATIVE_KERNEL_NAME,
            kernel_manager_class=_ThisPython,
            on_cell_execute=note_start,
            on_cell_error=note_error,
            # Jupyter interrupts a kernel to shut it down, and the kernel may log that as an error.
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            progress_bar=False,
            request_save_on_cell_execute=False,
            cwd=cwd,
            stdout_file=sys.stdout if echo else None,
            stderr_file=sys.stderr if echo else None,
            start_timeout=300,
        )
    except papermill.PapermillExecutionError:
        pass  # it is raised for an error that a cell is meant to show, too
    except DeadKernelError as error:
        raise failure("Its Python process died, perhaps for lack of memory.") from error
    if errors and errors[0]["ename"] == "KeyboardInterrupt":
        raise KeyboardInterrupt
    if errors:
        raise failure("{ename}: {evalue}".format(**errors[0]))


def stripped(executed: Path) -> bytes:
    """An executed notebook without times, local paths, and whatever else differs for no reason."""
    notebook = nbformat.read(executed, as_version=4)
    keep_stills(notebook)
    notebook.metadata = nbformat.from_dict(_METADATA)
    notebook.cells = [cell for cell in notebook.cells if _PAPERMILLS.isdisjoint(_tags(cell))]
    for cell in notebook.cells:
        tags = _tags(cell)
        folded = _FOLDED if "answer" in tags and cell.cell_type == "code" else {}
        cell.metadata = nbformat.from_dict({"tags": tags, **folded} if tags else {})
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), 1):
        cell.execution_count, printed, cell.outputs = count, cell.outputs, []
        for output in printed:
            if "execution_count" in output:
                output.execution_count = count
            if "name" in output and cell.outputs and cell.outputs[-1].get("name") == output.name:
                cell.outputs[-1].text += output.text  # a stream arrives in pieces of any size
            else:
                cell.outputs.append(output)
    return f"{nbformat.writes(notebook)}\n".encode()


def _tags(cell: Any) -> list[str]:
    return cell.metadata.get("tags", [])


def _literal(path: Path) -> str:
    """papermill reads {braces} in a path as the names of parameters."""
    return str(path).replace("{", "{{").replace("}", "}}")
