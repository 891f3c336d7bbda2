"""Cut a source file into its directives and its declarations.

Brackets show where a declaration ends, and tree-sitter then parses each one by itself. Given the
whole file, it would let one macro that it cannot expand swallow the declarations after it.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from warpbook import grammar

if TYPE_CHECKING:
    from tree_sitter import Node

_TOKEN = re.compile(
    r"""(?P<comment>//(?:\\\n|.)*|/\*(?s:.*?)\*/)|(?P<splice>\\[ \t]*\n)
    |(?:u8|[uUL])?R"(?P<fence>[^(\s]*)\((?s:.*?)\)(?P=fence)"
    |"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'
    |\d(?:'?[\w.])*|\w+|::|<<<|\n|\S""",
    re.VERBOSE,
)
_DEVICE = {"__global__", "__device__", "__constant__", "__shared__", "__managed__"}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ATTRIBUTES = {"__align__", "alignas", "__attribute__", "__declspec", "__launch_bounds__"}


class Token(NamedTuple):
    text: str
    start: int  # in the file's text
    line: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Directive(NamedTuple):
    word: str  # include, define, if and so on
    tokens: list[Token]  # from the # on


class Macro(NamedTuple):
    takes_arguments: bool
    body: list[Token]


def scan(text: str) -> list[Token | Directive]:
    """The file without its comments."""
    found: list[Token | Directive] = []
    row: list[Token] = []
    line = 1
    for match in _TOKEN.finditer(text + "\n\n"):
        if match[0] == "\n":
            is_directive = len(row) > 1 and row[0].text == "#"
            found += [Directive(row[1].text, row)] if is_directive else row
            row = []
        elif not (match["comment"] or match["splice"]):
            row.append(Token(match[0], match.start(), line))
        line += match[0].count("\n")
    return found


def macro(define: Directive) -> tuple[str, Macro]:
    name, *rest = define.tokens[2:]
    if rest and rest[0].text == "(" and rest[0].start == name.end:
        return name.text, Macro(True, rest[_after_group(rest, 0) :])
    return name.text, Macro(False, rest)


@dataclass(eq=False)
class Declaration:
    """One at file or namespace level, or a member of a class."""

    file: str
    tokens: Sequence[Token]
    macros: Mapping[str, Macro] = field(repr=False)
    body: int | None = None  # the token at which a function's body, or its initialisers, begin
    members: list["Declaration"] = field(default_factory=list)

    @property
    def lines(self) -> range:
        return range(self.tokens[0].line, self.tokens[-1].line + 1)

    @functools.cached_property
    def words(self) -> set[str]:
        """All that it mentions, itself or through macros. `std::x` is a word too."""
        return self._words(self.tokens)

    def _words(self, tokens: Sequence[Token]) -> set[str]:
        found: set[str] = set()
        waiting = [tokens]
        while waiting:
            texts = [token.text for token in waiting.pop()]
            waiting += [self.macros[each].body for each in {*texts} - found if each in self.macros]
            found.update(
                texts, re.findall(r"(?<!::)\bstd::\w+", " ".join(texts).replace(" :: ", "::"))
            )
        return found

    @functools.cached_property
    def names(self) -> set[str]:
        """What it declares, as far as the parser can tell."""
        return {_text(node) for node in _declared(self._node)}

    @functools.cached_property
    def is_marked(self) -> bool:
        """As device code. A `__device__` lambda in its body does not mark a function."""
        return not _DEVICE.isdisjoint(self._words(self.tokens[: self.body]))

    @property
    def is_variable(self) -> bool:
        node = self._node
        return node.type == "declaration" and not _find(node, "function_declarator")

    @property
    def head(self) -> str:
        """Its text as far as a function's body."""
        text = self.tokens[0].text
        for before, token in itertools.pairwise(self.tokens[: self.body]):
            text += f" {token.text}" if token.start > before.end else token.text
        return text

    @functools.cached_property
    def _node(self) -> "Node":
        """The syntax tree, less attributes and macros for them, and less a function's body."""
        kept, place, tokens = [], 0, self.tokens[: self.body]
        while place < len(tokens):
            text = tokens[place].text
            known = self.macros.get(text)
            is_attribute = text in _ATTRIBUTES or (known is not None and _only_marks(known))
            place += 1
            if is_attribute and (known is None or known.takes_arguments):
                place = _after_group(tokens, place)
            elif not is_attribute and not re.fullmatch(r"__[a-z_]+__|__restrict", text):
                kept.append(text)
        source = " ".join(kept) + ("" if self.body is None else " {}")
        node = grammar.parser().parse(source.encode()).root_node
        while node.named_children and node.type in _WRAPPERS:
            node = node.named_children[0 if node.type == "translation_unit" else -1]
        return node


_WRAPPERS = ("translation_unit", "template_declaration", "linkage_specification")


def declarations(
    file: str, tokens: Sequence[Token], macros: Mapping[str, Macro]
) -> Iterator[Declaration]:
    """Those of some code without directives. A namespace's own braces belong to none."""
    start = 0
    while start < len(tokens):
        ahead = " ".join(token.text for token in tokens[start : start + 12])
        if scope := re.match(r'(inline )?namespace[\w :]* \{|extern "C(\+\+)?" \{', ahead):
            start += scope[0].count(" ") + 1
        elif label := re.match(r"(public|protected|private) : |[};]", ahead):
            start += 2 if label[1] else 1
        else:
            found = _declaration(file, tokens, start, macros)
            start += len(found.tokens)
            yield found


def _declaration(
    file: str, tokens: Sequence[Token], start: int, macros: Mapping[str, Macro]
) -> Declaration:
    place = _after_macro(tokens, start, macros)
    if place > start:
        return Declaration(file, tokens[start:place], macros)
    head: list[str] = []  # what is outside all brackets, with ")" for a pair of parentheses
    body, members = None, []
    while place < len(tokens) and tokens[place].text != "}":
        text, opening = tokens[place].text, place
        place = _after_group(tokens, place) if text in _CLOSERS else place + 1
        if text == ";":
            break
        if text == "{" and _is_type(head):
            members = list(declarations(file, tokens[opening + 1 : place - 1], macros))
        elif text in "{:" and body is None and _is_function(head):
            body = opening - start
        if text == "(" and head and head[-1] in _ATTRIBUTES:
            head.pop()
            continue
        following = tokens[place].text if place < len(tokens) else ""
        if text == "{" and not _is_type(head) and following not in (*",;{(.", "catch"):
            break
        head.append(_CLOSERS.get(text, text))
    return Declaration(file, tokens[start:place], macros, body, members)


def _after_macro(tokens: Sequence[Token], start: int, macros: Mapping[str, Macro]) -> int:
    """Past a macro that is a whole declaration and needs no semicolon; `start` if there is none."""
    name, known = tokens[start].text, macros.get(tokens[start].text)
    end = _after_group(tokens, start + 1) if known is None or known.takes_arguments else start + 1
    if known and known.body and known.body[-1].text in ";}":
        return end
    following = tokens[end] if end < len(tokens) else None
    is_call = (known is not None or name.isupper()) and end > start + 1
    if is_call and following and following.line > tokens[end - 1].line:
        return end if following.text.isidentifier() else start
    return start


def _after_group(tokens: Sequence[Token], place: int) -> int:
    """Past the brackets that open at `place`, or `place` itself if none do."""
    if place >= len(tokens) or tokens[place].text not in _CLOSERS:
        return place
    opener, depth = tokens[place].text, 0
    steps = {opener: 1, _CLOSERS[opener]: -1}
    for index in range(place, len(tokens)):
        depth += steps.get(tokens[index].text, 0)
        if depth == 0:
            return index + 1
    return len(tokens)


def _without_template(head: list[str]) -> list[str]:
    depth = 0
    for index, text in enumerate(head if head[:1] == ["template"] else ()):
        depth += {"<": 1, ">": -1}.get(text, 0)
        if text == ">" and depth == 0:
            return head[index + 1 :]
    return head


def _is_type(head: list[str]) -> bool:
    head = _without_template(head)
    has_key = not {"struct", "class", "union", "enum"}.isdisjoint(head)
    return has_key and "=" not in head and (head[-1] != ")" or "typedef" in head)


def _is_function(head: list[str]) -> bool:
    head = _without_template(head)
    return ")" in head and not _is_type(head) and ("operator" in head or "=" not in head)


def _only_marks(known: Macro) -> bool:
    """Whether a macro is like `#define HD __host__ __device__`."""
    return not known.body or bool(re.fullmatch(r"__\w+__|inline|static", known.body[0].text))


def _declared(node: "Node") -> Iterator["Node"]:
    if node.type in ("identifier", "type_identifier", "field_identifier"):
        yield node
    elif node.type in ("reference_declarator", "parenthesized_declarator"):
        yield from _declared(node.named_children[-1])
    else:
        inner = node.children_by_field_name("declarator") or node.children_by_field_name("name")
        for each in inner:
            yield from _declared(each)


def _find(node: "Node", kind: str) -> "Node | None":
    """The first of a kind on the way down a declarator."""
    if node.type == kind:
        return node
    inner = node.child_by_field_name("declarator")
    return _find(inner, kind) if inner else None


def _text(node: "Node") -> str:
    return (node.text or b"").decode()
