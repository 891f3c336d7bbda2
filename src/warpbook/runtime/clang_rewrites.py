"""Two edits that make clang's code read as NVRTC's does: one to its IR, and one to its PTX."""

import itertools
import re

# In the IR's notes for alias analysis: a type with its size, and an access to one such as a whole.
_TYPE = re.compile(r'^(!\d+) = !\{!\d+, i64 (\d+), !"([^"]*)"', re.MULTILINE)
_WHOLE_ACCESS = re.compile(r"^(!\d+) = !\{(!\d+), \2, i64 0, i64 \d+\}", re.MULTILINE)
_ALIGNED_TO_ITS_SIZE = re.compile(
    r"(?!_ZTS).*"  # what is no struct, or else one of CUDA's vectors
    r"|_ZTS\d+(u?(char|short|int|long|longlong)|float|double|__half|__nv_bfloat16)[24]"
)
_COPY = re.compile(
    r"call void @llvm\.memcpy\S*\(ptr align (\d+) (.*), ptr align (\d+) (.*), i64 ([248]|16), "
    r"i1 false\)(.*), !tbaa\.struct !\d+"
)
_VECTORS = {2: "i16", 4: "i32", 8: "<2 x i32>", 16: "<4 x i32>"}
_LOC = re.compile(r"^[ \t]*\.loc\s[^/\n]*// (.*)", re.MULTILINE)
_PLACE = re.compile(r"(.*?):(\d+)(?::(\d+))?(?: \])*")


def trust_casts(ir: str) -> str:
    """Give each access the alignment of its type, and drop the notes that told the type.

    NVRTC takes `*(float4*)&tile[i]` at its word, and makes one 16-byte access. clang remembers that
    `tile` holds floats, and would make four: other counts, and no fault for a misaligned address.
    With the notes left in, clang would assume that a float4 and a float are never the same memory.
    """
    types = _TYPE.findall(ir)
    sizes = {node: int(size) for node, size, name in types if _ALIGNED_TO_ITS_SIZE.fullmatch(name)}
    least = {tag: min(sizes.get(node, 1), 16) for tag, node in _WHOLE_ACCESS.findall(ir)}

    def align(access: re.Match[str]) -> str:
        floor = least.get(access[1], 1)
        return re.sub(r"(?<=\balign )\d+", lambda n: str(max(int(n[0]), floor)), access[0])

    def at_once(copy: re.Match[str]) -> str:
        """A struct's copy. If one end is aligned to its size, then its type is."""
        to_align, to, from_align, source, size, notes = copy.groups()
        if max(int(to_align), int(from_align)) < int(size):
            return copy[0]
        vector, value, rest = _VECTORS[int(size)], f"%copy{copy.start()}", f"align {size}{notes}"
        load = f"{value} = load {vector}, ptr {source}, {rest}"
        return f"{load}\n  store {vector} {value}, ptr {to}, {rest}"

    ir = _COPY.sub(at_once, re.sub(r"^.*, !tbaa (!\d+)", align, ir, flags=re.MULTILINE))
    return re.sub(r", !tbaa(\.struct)? !\d+", "", ir)


def chain_lines(ptx: str) -> str:
    """Write each .loc as NVRTC does: the outermost call first, then each line `inlined_at` it.

    clang gives that chain only in a comment, as `sum.cuh:4:7 @[ main.cu:9:3 ]`.
    """
    files: dict[str, int] = {}

    def place(text: str) -> str:
        found = _PLACE.fullmatch(text)
        assert found is not None, text
        return f"{files.setdefault(found[1], len(files) + 1)} {found[2]} {found[3] or 0}"

    def chain(loc: re.Match[str]) -> str:
        places = [place(each) for each in reversed(loc[1].split(" @[ "))]
        inlined = (f"{inner}, inlined_at {outer}" for outer, inner in itertools.pairwise(places))
        return "\n".join(f"\t.loc\t{each}" for each in (places[0], *inlined))

    ptx = re.sub(r"^\s*\.file\s.*\n", "", _LOC.sub(chain, ptx), flags=re.MULTILINE)
    return ptx + "".join(f'\t.file\t{number} "{name}"\n' for name, number in files.items())
