"""Trace an error of the assembler back to the source. Nearly always it is in an `asm` statement."""

import re
from collections.abc import Iterator

from warpbook.runtime import outline
from warpbook.runtime.sources import Sources

_ERROR = re.compile(r"ptx input, line (\d+); (?:error|fatal)\s*: (.*)")
_ASM = re.compile(r"// begin inline asm\n(.*?)// end inline asm\n[^\n]*\n", re.DOTALL)

Place = tuple[str, int]


def first_error(log: str, ptx: str, unit: Sources) -> tuple[str, int, str] | None:
    """Its file, its line and its message."""
    found = _ERROR.findall(log)
    if not found:
        return None
    number, cause = int(found[0][0]), found[0][1]
    # Unrolling repeats an error once per copy of its line.
    causes = "\nand then: ".join(dict.fromkeys(cause for _, cause in found))
    place = _source_of(ptx, number)
    instruction = _instruction(ptx, number, cause)
    if not instruction:
        return (*place, f"{place[0]}({place[1]}): error in PTX: {causes}") if place else None

    def likeness(candidate: tuple[Place, str, str]) -> tuple[int, int]:
        (file, line), _, covered = candidate
        return len(covered), -abs(line - place[1]) if place and file == place[0] else -(10**6)

    fallback = (place or (unit.main, 1), instruction, instruction)
    (file, line), written, covered = max(
        _spellings(instruction, unit), key=likeness, default=fallback
    )
    text = f"{file}({line}): error in PTX, inside an `asm` statement: {causes}\n  {written}"
    if "syntax error" in cause and (covered != instruction or not instruction.endswith(";")):
        text += "\nThis instruction does not end with a `;`."
    return file, line, text


def _instruction(ptx: str, number: int, cause: str) -> str:
    """The instruction of an `asm` that an error on this line of the PTX is about, if any is."""
    start = sum(len(line) + 1 for line in ptx.split("\n")[: number - 1])
    end = ptx.find("\n", start)
    for block in _ASM.finditer(ptx):
        if block.start() <= start < block.end():
            every = list(re.compile(r"[^\s;{}][^;]*;?").finditer(ptx, *block.span(1)))
            here = [each[0] for each in every if each.start() <= end and start < each.end()]
            if not here:  # the assembler read on past the end, so only an open one is to blame
                here = [each[0] for each in every[-1:] if not each[0].endswith(";")]
            words = re.findall(r"'(.+?)'", cause)
            named = [each for each in here if any(word in each for word in words)]
            return " ".join((named or here or [""])[0].split())
    return ""


def _spellings(instruction: str, unit: Sources) -> Iterator[tuple[Place, str, str]]:
    """Each piece of a string that could open the instruction, and how much of that it covers."""
    for file, text in unit.written.items():
        for string in _strings(text):
            content = re.sub(r"\\[nt]", "\t", string.text.removeprefix("R"))
            for piece in re.finditer(r'[\w@.][^;"\t\n]*;?', content):
                written = " ".join(piece[0].split())
                pattern = re.sub(r"%\d+", r"%?[-\\w]+?", re.escape(written)).replace("%%", "%")
                if covered := re.match(pattern, instruction):
                    line = string.line + content.count("\n", 0, piece.start())
                    yield (file, line), written, covered[0]


def _strings(text: str) -> Iterator[outline.Token]:
    for part in outline.scan(text):
        tokens = part.tokens if isinstance(part, outline.Directive) else [part]
        yield from (token for token in tokens if token.text.endswith('"'))


def _source_of(ptx: str, ptx_line: int) -> Place | None:
    """The source line that a line of PTX came from: the last .loc above it."""
    places = re.findall(r"\.loc\s+(\d+)\s+([1-9]\d*)", "\n".join(ptx.splitlines()[:ptx_line]))
    files = dict(re.findall(r'\.file\s+(\d+)\s+"(.*)"', ptx))
    if not places or places[-1][0] not in files:
        return None
    return files[places[-1][0]], int(places[-1][1])
