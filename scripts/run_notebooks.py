"""Run each notebook alone in an empty folder, as on Colab, under the Python that runs this."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from warpbook.commands.notebook import NotebookFailed, execute
from warpbook.paths import NOTEBOOKS


def passes(notebook: Path) -> bool:
    start, verdict = time.perf_counter(), "passed"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        alone = Path(shutil.copy(notebook, folder))
        try:
            execute(alone, alone.with_suffix(".executed.ipynb"), cwd=alone.parent)
        except NotebookFailed as failure:
            print(failure, file=sys.stderr)
            verdict = "FAILED"
    print(f"{notebook.name}: {verdict} in {time.perf_counter() - start:.0f} s", flush=True)
    return verdict == "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="how their names start, such as 03 (all)")
    notebooks: list[Path] = []
    for name in parser.parse_args().names or [""]:
        if not (found := sorted(NOTEBOOKS.glob(f"{name}*.ipynb"))):
            parser.error(f"no notebook's name starts with {name}")
        notebooks += found
    return 0 if all(list(map(passes, notebooks))) else 1


if __name__ == "__main__":
    sys.exit(main())
