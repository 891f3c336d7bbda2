"""The disk cache of compiled code, which several processes may use at once."""

import functools
import hashlib
import json
import os
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from warpbook.errors import SetupError

Entry = tuple[dict[str, Any], bytes]  # what the compiler said, and the cubin


def configured_folder() -> Path:
    return Path(os.environ.get("WARPBOOK_CACHE") or platformdirs.user_cache_dir("warpbook"))


def cache_folder() -> Path:
    """WARPBOOK_CACHE or the user's cache folder; a temporary one where that cannot be written."""
    folder = configured_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Not through tempfile, which on Windows tries for hours in a folder that refuses it.
        probe = folder / f"{uuid.uuid4().hex}.probe"
        probe.write_bytes(b"")
        probe.unlink()
    except OSError:
        return Path(_temporary_folder().name)
    return folder


@functools.cache
def _temporary_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="warpbook-", ignore_cleanup_errors=True)


def private_copy(cubin: bytes) -> Path:
    """A file that nothing else uses, and that lasts as long as this process."""
    path = Path(_temporary_folder().name, f"{uuid.uuid4().hex}.cubin")
    path.write_bytes(cubin)
    return path


def fetch(key: object, build: Callable[[], Entry]) -> tuple[Entry, Path]:
    """The entry for a JSON-able key and its cubin's path. One process builds; the others wait."""
    digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]
    built, folder = functools.cache(build), configured_folder()
    try:
        return _fetch_in(cache_folder(), digest, built)
    except OSError:  # a full disk, most likely
        try:
            return _fetch_in(Path(_temporary_folder().name), digest, built)
        except OSError as error:
            raise SetupError(
                f"Compiled kernels can be stored neither in {folder} nor in the temporary folder "
                f"({error.strerror}). Free some space, or set WARPBOOK_CACHE to another folder."
            ) from error


def _fetch_in(folder: Path, digest: str, build: Callable[[], Entry]) -> tuple[Entry, Path]:
    cubin_path = folder / f"{digest}.cubin"
    record_path = cubin_path.with_suffix(".json")
    with filelock.FileLock(cubin_path.with_suffix(".lock")):
        entry = _read(record_path, cubin_path)
        if entry is None:
            record, cubin = entry = build()
            cubin_path.write_bytes(cubin)
            stored = {"record": record, "cubin": hashlib.sha256(cubin).hexdigest()}
            record_path.write_text(json.dumps(stored), encoding="utf-8")
    return entry, cubin_path


def _read(record_path: Path, cubin_path: Path) -> Entry | None:
    """None for an entry that is absent, or that a killed process left half written."""
    try:
        stored = json.loads(record_path.read_text(encoding="utf-8"))
        cubin = cubin_path.read_bytes()
        whole = stored["cubin"] == hashlib.sha256(cubin).hexdigest()
        return (stored["record"], cubin) if whole else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
