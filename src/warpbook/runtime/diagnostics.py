"""Read the compiler's log, and turn it into a CompileError that has the user's file and line."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from warpbook.errors import CompileError
from warpbook.names import plain_name
from warpbook.runtime import backend, headers
from warpbook.runtime.sources import Sources

_MESSAGE = re.compile(
    r"^(\S.*?)\((\d+)\): (?:catastrophic |fatal )?(error|warning).*(?:\n +\S.*)*", re.M | re.I
)
_PTX_ERROR = re.compile(r"ptx input, line (\d+); (?:error|fatal)\s*: (.*)")
_MEANT = {
    "“”„″": '"',
    "‘’′": "'",
    "–—−‑": "-",
    "×∗": "*",
    "；": ";",
    "，": ",",
    "（": "(",
    "）": ")",
}


class Message(NamedTuple):
    file: str
    line: int
    text: str  # as the compiler wrote it, with the quoted line


class Refusal(CompileError):
    """A CompileError that also lists the compiler's errors one by one."""

    errors: Sequence[Message] = ()


def messages(log: str, level: str) -> list[Message]:
    """The log's errors or its warnings."""
    found = (each for each in _MESSAGE.finditer(log) if each[3].lower() == level)
    return [Message(each[1], int(each[2]), each[0]) for each in found]


def explain(log: str, ptx: str, unit: Sources) -> Refusal:
    log = "\n".join(line for line in log.splitlines() if "ptxas info" not in line).strip()
    errors = messages(log, "error") or _ptx_errors(log, ptx, unit)
    if errors:
        first = errors[0]
        text = "\n\n".join([*_pasted_characters(errors, unit), *(each.text for each in errors)])
        refusal = Refusal(text, unit.path_of(first.file), first.line)
    else:
        refusal = Refusal(f"{unit.main}: {demangled(log)}", unit.path_of(unit.main))
    refusal.errors = errors
    return refusal


def demangled(text: str) -> str:
    return re.sub(r"\b_Z\w+", lambda symbol: plain_name(symbol[0]), text)


def missing_headers(places: Mapping[str, str], unit: Sources) -> str:
    """What to say of headers that were passed over, given where each is included."""
    lines = []
    for name, place in places.items():
        if headers.installed(name) or headers.is_library(name):
            advice = "is for the host, or for nvcc alone. Device code here cannot use its names."
        elif headers.is_for_devices(name) and backend.current().NAME == "clang":
            advice = "is one of CUDA's that need NVRTC, which runs on Linux, Windows and Colab."
        elif headers.is_for_devices(name):
            advice = "is CUDA's, but is not installed. `warpbook doctor` checks CUDA's headers."
        else:
            advice = f"was not found. If device code needs it, put it beside {unit.main}."
        lines.append(f"{place}: the header {name} {advice}")
    return "\n".join(lines)


def _pasted_characters(errors: Sequence[Message], unit: Sources) -> list[str]:
    """Web pages and word processors put in characters that look right and are not."""
    notes = []
    for file, line in dict.fromkeys((each.file, each.line) for each in errors):
        text = "".join(unit.written.get(file, "").split("\n")[line - 1 : line])
        code = re.sub(r'//.*|/\*.*?\*/|"[^"]*"', lambda skipped: " " * len(skipped[0]), text)
        for odd in dict.fromkeys(
            each for each in code if not each.isascii() and not each.isalnum()
        ):
            meant = next((plain for kind, plain in _MEANT.items() if odd in kind), None)
            advice = f"Type {meant} in its place." if meant else "Delete it."
            notes.append(
                f"{file}({line}): column {code.index(odd) + 1} holds U+{ord(odd):04X}, "
                f"{unicodedata.name(odd, 'a control character').lower()}, which C++ does not know. "
                + ("Type a space in its place." if odd.isspace() else advice)
            )
    return notes


def _ptx_errors(log: str, ptx: str, unit: Sources) -> list[Message]:
    found = _PTX_ERROR.findall(log)
    place = _source_of(ptx, int(found[0][0])) if found else None
    if place is None:
        return []
    # Unrolling repeats an error once per copy of its line.
    causes = "\nand then: ".join(dict.fromkeys(cause for _, cause in found))
    return [Message(*place, f"{place[0]}({place[1]}): error in PTX: {causes}")]


def _source_of(ptx: str, ptx_line: int) -> tuple[str, int] | None:
    """The source line that a line of PTX came from: the last .loc above it."""
    places = re.findall(r"\.loc\s+(\d+)\s+([1-9]\d*)", "\n".join(ptx.splitlines()[:ptx_line]))
    files = dict(re.findall(r'\.file\s+(\d+)\s+"(.*)"', ptx))
    if not places or places[-1][0] not in files:
        return None
    return files[places[-1][0]], int(places[-1][1])
