"""Whether an answer that was to use inline PTX does."""

import re

from warpbook.lessons.exercise import Budget
from warpbook.lessons.source import COMMENT_OR_STRING
from warpbook.runtime.record import Record

_PASTED = re.compile(
    r"// begin inline asm(.*?)// end inline asm", re.DOTALL
)  # the compiler's marks


def asm_budget(opcode: str, answer: str) -> Budget:
    """CUDA's own functions, such as __ldg, are inline PTX too: the answer must spell the opcode."""
    pattern = re.compile(rf"(?:\b|(?<=\\[nt]))(?:{opcode})[\w.:]*")
    spelled = any(map(pattern.search, _strings(answer)))

    def count(record: Record) -> int:
        pasted = "\n".join(_PASTED.findall(record.compiled.ptx))
        found = set(pattern.findall(COMMENT_OR_STRING.sub("", pasted)))
        return len(found & set(record.opcodes())) if spelled else 0

    names = opcode.replace("|", " or ")
    advice = f"This exercise is about inline PTX: write the `{names}` in an `asm` statement."
    return Budget(f"kinds of {names} run from inline PTX", count, at_least=1, advice=advice)


def _strings(code: str) -> list[str]:
    pieces = re.finditer(rf'R"(\w*)\(.*?\)\1"|{COMMENT_OR_STRING.pattern}', code, re.DOTALL)
    return [piece[0] for piece in pieces if not piece[0].startswith("/")]
