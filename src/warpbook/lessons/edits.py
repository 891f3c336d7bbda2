"""Let a kernel that is edited while a notebook is open take effect in the next cell."""

import sys
from pathlib import Path

from IPython.core.getipython import get_ipython

from warpbook import copies

# These keep compiled kernels, or what was found by running them, for as long as Python runs.
_KEEPERS = ("warpbook.runtime.module", "warpbook.ops.", "warpbook.lessons.")


def watch() -> None:
    shell = get_ipython()
    if shell is None or (copy := copies.current()) is None:
        return
    seen = _stamps(copy.folder)

    def before_a_cell(info: object) -> None:
        nonlocal seen
        copies.announce_again()
        if (now := _stamps(copy.folder)) != seen:
            seen = now
            _forget_kernels()

    shell.events.register("pre_run_cell", before_a_cell)


def _stamps(folder: Path) -> dict[Path, int]:
    files = (folder / "kernels").rglob("*.cu*")
    return {file: file.stat().st_mtime_ns for file in files if file.is_file()}


def _forget_kernels() -> None:
    for name, module in list(sys.modules.items()):
        for value in list(vars(module).values()) if name.startswith(_KEEPERS) else ():
            if hasattr(value, "cache_clear") and value.__module__ == name:
                value.cache_clear()
