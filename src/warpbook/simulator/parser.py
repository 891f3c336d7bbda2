"""Splits a PTX module into its files, variables and functions. Function bodies stay text."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from warpbook.simulator.syntax import TYPES, DType, Unsupported

# The compiler's comments around an `asm` statement are kept, as directives of our own.
BEGIN_ASM, END_ASM = ".begin_asm", ".end_asm"
_ASM_MARKS = {"// begin inline asm": f"{BEGIN_ASM};", "// end inline asm": f"{END_ASM};"}
_COMMENT_OR_STRING = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TOP_LEVEL = re.compile(
    r"""\.file\s+(?P<number>\d+)\s+"(?P<file>[^"\n]*)"
      | \.(?P<kind>entry|func)\s*(?:\.attribute\s*\(.*?\)\s*)?(?:\((?P<results>[^)]*)\))?\s*
        (?P<name>[\w$]+)\s*(?:\((?P<parameters>[^)]*)\))?(?:\.pragma[^;]*;|[^{;])*(?P<opening>[{;])
      | (?P<variable>\.(?:global|const|shared)\s[^;]*);""",
    re.VERBOSE,
)
_BRACE = re.compile(r"[{}]")
_DECLARATION = re.compile(
    r"\.(?P<space>\w+)(?P<attributes>(?:\s*\.align\s+\d+|\s*\.attribute\([^)]*\)|\s*\.\w+)+)"
    r"\s+(?P<name>[\w$%]+)\s*(?P<shape>(?:\[\d*\])*)\s*(?:=(?P<values>.*))?",
    re.DOTALL,
)


@dataclass(frozen=True)
class Declaration:
    """A variable or a parameter."""

    name: str
    space: str
    dtype: DType
    size: int  # bytes; 0 for `extern __shared__ float x[]`
    align: int
    values: tuple[str, ...]  # the initialiser, if any


@dataclass(frozen=True)
class Function:
    """A kernel or a device function."""

    name: str
    is_kernel: bool
    parameters: list[Declaration]
    results: list[Declaration]
    body: str


@dataclass
class Module:
    """One PTX file."""

    files: dict[int, str] = field(default_factory=dict)
    variables: dict[str, Declaration] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)

    def function_address(self, name: str) -> int:
        """What a pointer to this function holds: a number that no other function has."""
        return 8 * (1 + list(self.functions).index(name))


def parse_module(ptx: str) -> Module:
    """Find the top-level items of a PTX text."""
    text = _COMMENT_OR_STRING.sub(lambda match: match[1] or _ASM_MARKS.get(match[0], ""), ptx)
    module = Module()
    position = 0
    while item := _TOP_LEVEL.search(text, position):
        position = item.end()
        if item["number"]:
            module.files[int(item["number"])] = _unescape(item["file"])
        elif item["variable"]:
            variable = parse_declaration(item["variable"])
            module.variables[variable.name] = variable
        elif item["opening"] == "{":
            position = _closing_brace(text, position)
            module.functions[item["name"]] = Function(
                item["name"],
                item["kind"] == "entry",
                _declarations(item["parameters"]),
                _declarations(item["results"]),
                text[item.end() : position],
            )
    return module


def parse_declaration(text: str) -> Declaration:
    """Read a statement such as `.shared .align 4 .b8 tile[128]`."""
    match = _DECLARATION.fullmatch(text.strip())
    words = re.findall(r"\w+", match["attributes"]) if match else []
    dtype = next((TYPES[word] for word in words if word in TYPES), None)
    if match is None or dtype is None:
        raise Unsupported(f"the declaration `{text.strip()}`")
    values = tuple(re.findall(r"[^\s,{}]+", match["values"] or ""))
    lengths = [int(length or len(values)) for length in re.findall(r"\[(\d*)\]", match["shape"])]
    element = dtype.itemsize * next((int(w[1]) for w in words if w in ("v2", "v4")), 1)
    # After `.ptr`, an alignment is that of what the parameter points to.
    aligned = "align" in words and "ptr" not in words
    align = int(words[words.index("align") + 1]) if aligned else element
    size = element * math.prod(lengths)
    return Declaration(match["name"], match["space"], dtype, size, align, values)


def parse_number(text: str) -> int | float | np.generic:
    """Read a literal. `0f3F800000` and `0d...` give the bits of a float and of a double."""
    if text[:2] in ("0f", "0F"):
        return np.uint32(int(text[2:], 16)).view(np.float32)
    if text[:2] in ("0d", "0D"):
        return np.uint64(int(text[2:], 16)).view(np.float64)
    try:
        digits = text.rstrip("U")
        return int(digits, 8 if re.fullmatch(r"-?0\d+", digits) else 0)
    except ValueError:
        try:
            return float(text)
        except ValueError:
            raise Unsupported(f"the operand `{text}`") from None


def _declarations(text: str | None) -> list[Declaration]:
    return [parse_declaration(part) for part in (text or "").split(",") if part.strip()]


def _closing_brace(text: str, position: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, position):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    raise ValueError("the PTX ends in the middle of a function")


def _unescape(path: str) -> str:
    """Undo the C escapes in a file name: doubled backslashes, and UTF-8 bytes in octal."""

    def byte(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1], 8)]) if escape[1] else b"\\"

    return re.sub(rb"\\([0-3][0-7]{2})|\\\\", byte, path.encode()).decode(errors="replace")
