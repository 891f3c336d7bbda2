"""Read the compiler's log, and turn it into a CompileError that has the user's file and line."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from warpbook.errors import CompileError
from warpbook.names import plain_name
from warpbook.runtime import headers, ptx_errors
from warpbook.runtime.sources import Sources

_MESSAGE = re.compile(
    r"^(\S.*?)\((\d+)\): (?:catastrophic |fatal )?(error|warning).*(?:\n +\S.*)*", re.M | re.I
)
_UNOPENED = re.compile(r'^(\S.*?)\(\d+\): .*cannot open source file "(.*?)"', re.M)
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
    errors = messages(log, "error")
    if not errors and (found := ptx_errors.first_error(log, ptx, unit)):
        errors = [Message(*found)]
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


def advice(error: str, passed_over: Mapping[str, str], main: str) -> list[str]:
    """What may lie behind an error in device code, given where each absent header is included."""
    if re.search(
        r"device-side kernel launch|kernel launch from|\"cuda[A-Z]\w+\" is undefined", error
    ):
        return [
            "Device code here can neither launch a kernel nor call CUDA's runtime. "
            "Launch each kernel from Python."
        ]
    if (found := _UNOPENED.search(error)) and headers.is_cudas(Path(found[1])):
        # PyTorch, for one, installs only some of the wheels that hold them.
        return [f"CUDA's own headers lack {found[2]}. {headers.how_to_install(found[2])}"]
    lines, standard, for_hosts = [], [], []
    for name, place in passed_over.items():
        if name in headers.STANDARD:
            standard.append(f"<{name}>")
        elif headers.installed(name) or headers.is_library(name):
            for_hosts.append(f"<{name}>")
        elif headers.is_for_devices(name):
            lines.append(f"{place}: <{name}> is not installed. {headers.how_to_install(name)}")
        else:
            lines.append(
                f"{place}: the header {name} was not found. If device code needs it, copy it "
                f"into the folder of {main}."
            )
    if for_hosts:
        lines.append(
            f"Device code cannot use what these headers declare: {', '.join(for_hosts)}. "
            "Give a kernel plain pointers and numbers."
        )
    if standard and re.search(r'\bstd\b|"(s?rand|f?puts|fprintf|exit|time|str\w+)"', error):
        lines.append(
            f"Of {', '.join(standard)}, device code has only the number types, their limits, the "
            "mathematics, printf and assert."
        )
    return lines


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
            mend = f"Type {meant} in its place." if meant else "Delete it."
            notes.append(
                f"{file}({line}): column {code.index(odd) + 1} holds U+{ord(odd):04X}, "
                f"{unicodedata.name(odd, 'a control character').lower()}, which C++ does not know. "
                + ("Type a space in its place." if odd.isspace() else mend)
            )
    return notes
