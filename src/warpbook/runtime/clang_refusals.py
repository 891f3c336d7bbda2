"""The common mistakes that only NVIDIA's assembler would catch, found in clang's PTX.

Without this, a kernel that no GPU would take could pass on a Mac.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from warpbook.runtime.compiler import Compiled

_STATIC_SHARED_BYTES = 48 * 1024
_CONSTANT_BYTES = 64 * 1024
_FROM_THE_DRIVER = ("vprintf", "__assertfail")

_DECLARED_ONLY = re.compile(r"^\.extern \.func\s+(?:\([^)]*\)\s*)?([\w$]+)", re.MULTILINE)
_ASM = re.compile(r"// begin inline asm\n(.*?)// end inline asm", re.DOTALL)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# Braces, labels and a guard may come before the opcode.
_STATEMENT = re.compile(
    r"(?:[\s{};]|[\w$]+\s*:(?!:)|@!?[%\w]+)*+(?P<opcode>[^\s;]*)(?P<operands>[^;]*)(?P<end>;?)"
)
_TYPED_OPCODE = re.compile(r"[a-z][\w.]*\.[usfb](16|32|64)\b")


def refusals(ptx: str, arch: str) -> list[str]:
    """Lines for the log, in the form that the assembler gives them."""
    return [*_open_instructions(ptx), *_undefined_functions(ptx), *_excess_memory(ptx, arch)]


def _open_instructions(ptx: str) -> Iterator[str]:
    for block in _ASM.finditer(ptx):
        code = _COMMENT.sub(lambda comment: " " * len(comment[0]), block[1])
        for statement in _STATEMENT.finditer(code):
            runs_on = _TYPED_OPCODE.search(statement["operands"])
            if statement["opcode"] and (runs_on or not statement["end"]):
                line = ptx.count("\n", 0, block.start(1) + statement.start("opcode")) + 1
                yield f"ptx input, line {line}; error: syntax error"


def _undefined_functions(ptx: str) -> Iterator[str]:
    for name in _DECLARED_ONLY.findall(ptx):
        if name not in _FROM_THE_DRIVER:
            yield f"error: Unresolved extern function '{name}': it is declared, and never defined"


def _excess_memory(ptx: str, arch: str) -> Iterator[str]:
    code = Compiled("", arch, ptx, cubin=b"", cubin_path=Path(), log="", sources={}, symbols={})
    for kernel in code.entries:
        used = code.resources(kernel).shared_bytes
        if used > _STATIC_SHARED_BYTES and not arch.endswith("a"):  # sm_90a lifts the limit
            yield (
                f"error: Entry function '{kernel}' uses too much shared data "
                f"({used} bytes, {_STATIC_SHARED_BYTES} max)"
            )
    used = sum(each.nbytes for each in code.variables.values() if each.space == "const")
    if used > _CONSTANT_BYTES:
        yield f"error: File uses too much constant data ({used} bytes, {_CONSTANT_BYTES} max)"
