"""Shows the simulator a variable that nothing set, where the optimiser would hide it.

The compiler may give such a variable any value, and often picks the 0 that its author forgot. So
the file is compiled once more, with each of them taken from a register that an `asm` pretends
to set. The compiler cannot see through that, and the simulator knows that nothing was set. Where a
variable is always set before its use, the `asm` is dead and leaves no trace.
"""

from collections.abc import Iterator
from dataclasses import replace

from warpbook import grammar
from warpbook.runtime.compiler import Compiled, compile_unit
from warpbook.runtime.diagnostics import Refusal
from warpbook.runtime.sources import Sources

# A long array stays in local memory, which the simulator watches anyway. Narrow elements are
# packed into words by arithmetic, which would count as a use.
_HELPERS = """
struct WarpbookUnset {
  template <class T> __device__ operator T() const {
    unsigned junk;
    asm("{ .reg .b32 warpbook_unset; mov.b32 %0, warpbook_unset; }" : "=r"(junk));
    return junk;
  }
};
template <class T> __device__ void warpbook_unset(T& number) { number = WarpbookUnset(); }
template <class T, int N> __device__ void warpbook_unset(T (&array)[N]) {
  if constexpr (alignof(T) >= 4 && sizeof(array) <= 1024) {
#pragma unroll
    for (int i = 0; i < N; ++i) warpbook_unset(array[i]);
  }
}"""
_NUMBERS = ("primitive_type", "sized_type_specifier")


def exposed(unit: Sources, arch: str, kernel: str, symbol: str) -> Compiled | None:
    """The file, compiled so. None if this kernel can use no such variable."""
    text = unit.resolved[unit.main].encode()
    additions = sorted(_additions(text.decode()), reverse=True)
    if not additions:
        return None
    for place, addition in additions:
        text = text[:place] + addition.encode() + text[place:]
    unit = replace(unit, resolved={**unit.resolved, unit.main: text.decode()}).wrapped(_HELPERS)
    try:
        compiled = compile_unit(unit, arch, expressions=[kernel] if "<" in kernel else [])
    except Refusal:  # such as a `goto` past what is now an initialisation
        return None
    is_left = symbol in compiled.entries and compiled.mentions(symbol, "warpbook_unset")
    return compiled if is_left else None


def _additions(text: str) -> Iterator[tuple[int, str]]:
    """What to insert at which byte, for each local number or array of them that has no value."""
    for node in grammar.nodes(text):
        scope = node.parent.type if node.type == "declaration" and node.parent else ""
        if scope not in ("compound_statement", "for_statement") or node.has_error:
            continue
        declarators = node.children_by_field_name("declarator")
        kind, *rest = node.named_children
        if kind.type not in _NUMBERS or rest != declarators or b"__shared__" in (node.text or b""):
            continue
        for declarator in declarators:
            name = declarator
            while name.type == "array_declarator":
                name = name.children[0]
            if declarator.type == "identifier":
                yield declarator.end_byte, " = WarpbookUnset()"
            elif name.type == "identifier" and scope == "compound_statement":
                yield node.end_byte, f" warpbook_unset({(name.text or b'').decode()});"
