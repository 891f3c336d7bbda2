"""Run the first release's notebooks, and its docs' examples, under the present package.

It needs the git history. tests/released/ is the quick form of this check.
"""

import argparse
import io
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from warpbook.commands.notebook import NotebookFailed, execute

RELEASE = "5208a78"
CHECKOUT = Path(__file__).resolve().parents[1]


def export(folder: Path) -> None:
    """The notebooks beside their own kernels/, as in a student's copy, and the docs."""
    command = [
        "git",
        "archive",
        "--format=zip",
        RELEASE,
        "notebooks",
        "kernels",
        "docs",
        "README.md",
    ]
    archive = subprocess.check_output(command, cwd=CHECKOUT)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)


def examples(page: Path) -> str:
    """As one program, since a page's examples build on one another."""
    text = page.read_text(encoding="utf-8")
    return "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.M | re.S))


def passes(file: Path) -> bool:
    if file.suffix == ".md":
        program = file.with_suffix(".py")
        program.write_text(examples(file), encoding="utf-8")
        command = [sys.executable, program.name]
        return subprocess.call(command, cwd=file.parent, stdout=subprocess.DEVNULL) == 0
    try:
        execute(file, file.with_suffix(".executed.ipynb"), cwd=file.parent)
    except NotebookFailed as failure:
        print(failure, file=sys.stderr)
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="how their names start: 03, or tracing (all)")
    names = parser.parse_args().names or [""]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        export(folder)
        files = sorted([*folder.rglob("*.ipynb"), *filter(examples, folder.rglob("*.md"))])
        for name in names:
            if not any(file.name.startswith(name) for file in files):
                parser.error(f"{name} is none of {', '.join(file.name for file in files)}")
        status = 0
        for file in (file for file in files if file.name.startswith(tuple(names))):
            start = time.perf_counter()
            passed = passes(file)
            verdict = "passed" if passed else "FAILED"
            print(f"{file.name}: {verdict} in {time.perf_counter() - start:.0f} s", flush=True)
            status |= not passed
    return status


if __name__ == "__main__":
    sys.exit(main())
