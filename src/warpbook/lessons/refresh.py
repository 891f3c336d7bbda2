"""For maintainers: `python -m warpbook.lessons.refresh [NOTEBOOK...]` renews saved outputs.

It runs each notebook in place, and leaves out whatever would differ between two runs for no reason.
It also renews the SASS that is stored for the notebook, in data/sass/.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from warpbook.commands.notebook import NotebookFailed, execute, stripped
from warpbook.files import replace_file
from warpbook.paths import NOTEBOOKS
from warpbook.runtime import backend, stored_sass


def refresh(path: Path) -> None:
    """If a cell fails, the file stays as it was."""
    with tempfile.TemporaryDirectory() as folder:
        executed, listings = Path(folder, path.name), Path(folder, "sass")
        listings.mkdir()
        os.environ[stored_sass.RECORD_INTO] = str(listings)
        try:
            execute(path.resolve(), executed, cwd=path.parent)
        finally:
            del os.environ[stored_sass.RECORD_INTO]
        replace_file(path, stripped(executed))
        if path.resolve().parent == NOTEBOOKS and backend.current().NAME == "NVRTC":
            shutil.rmtree(stored_sass.FOLDER / path.stem, ignore_errors=True)
            if any(listings.iterdir()):
                shutil.copytree(listings, stored_sass.FOLDER / path.stem)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="(all)")
    status = 0
    for path in parser.parse_args().notebooks or sorted(NOTEBOOKS.glob("*.ipynb")):
        start = time.perf_counter()
        try:
            refresh(path)
        except NotebookFailed as error:
            print(f"{path.name} is unchanged. {error}", file=sys.stderr)
            status = 1
        else:
            seconds = time.perf_counter() - start
            print(f"{path.name}: {seconds:.0f} s, {path.stat().st_size // 1000} kB")
    return status


if __name__ == "__main__":
    sys.exit(main())
