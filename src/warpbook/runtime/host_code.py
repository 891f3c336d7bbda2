"""Find the host code of a whole program, and blank it. Blanking moves no line.

Headers for the host go first, with the functions and variables that device code never mentions.
The compiler judges the rest: whatever it refuses is blanked in turn, unless that is device code.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from warpbook.errors import CompileError
from warpbook.runtime import backend, diagnostics, headers, outline
from warpbook.runtime.compiler import Defines, with_macros
from warpbook.runtime.diagnostics import Message, Refusal
from warpbook.runtime.outline import Declaration, Directive, Token
from warpbook.runtime.sources import Sources

_PLATFORM = re.compile(r"_*(WIN32|WIN64|MSC_VER|linux|unix|APPLE|GNUC|NVCC|x86_64)_*")
_BRANCHES = {"if", "ifdef", "ifndef", "elif", "else", "endif"}


class HostCode:
    """What is known of it so far. Each call of `blank` adds to that."""

    def __init__(self, source: Sources, arch: str, defines: Defines | None) -> None:
        self._source, self._defines = source, defines
        self._scanned = _live_parts(source, arch, defines)
        self._macros = dict(
            outline.macro(each) for _, each in self._directives("define") if each.tokens[2:]
        )
        self.declarations: list[Declaration] = []
        # With a brace too many, the end of a kernel would look like host code.
        self._balanced = True
        for file, parts in self._scanned.items():
            tokens = [each for each in parts if isinstance(each, Token)]
            texts = [each.text for each in tokens]
            self._balanced &= texts.count("{") == texts.count("}")
            self.declarations += outline.declarations(file, tokens, self._macros)
        self._kernels = [each for each in self.declarations if "__global__" in each.words]
        self._needed = self._mentioned_by(self._kernels)
        self._passed_over = list(self._host_includes())
        self._refused: dict[Declaration, Message] = {}
        self._gone = set(self._unmentioned()) if self._kernels and self._balanced else set()

    def without(self) -> Sources:
        """The source, less the host code that is known so far."""
        texts = {file: list(text) for file, text in self._source.resolved.items()}
        for file, _, directive in self._passed_over:
            _erase(texts[file], directive.tokens)
        for file, directive in self._platform_errors():
            _erase(texts[file], directive.tokens)
        for each in self._refused.keys() - self._gone:
            # Deleted, not absent: a call from device code must not quietly find another overload.
            body = each.tokens[each.body :]
            self._erase(texts, each.file, body)
            texts[each.file][body[0].start] = "=delete;"
        for each in self._gone:
            self._erase(texts, each.file, each.tokens)
        resolved = {file: "".join(text) for file, text in texts.items()}
        unit = replace(self._source, resolved=headers.stand_in_files() | resolved)
        device = [each for each in self.declarations if each in self._needed or each.is_marked]
        words = {word for each in device for word in each.words}
        before = headers.stand_ins({name for _, name, _ in self._passed_over}, words)
        return with_macros(unit, self._defines).wrapped(before)

    def blank(self, errors: Sequence[Message]) -> bool:
        """Give up the host code that has these errors. False if none of them is in host code."""
        blamed: dict[Declaration, Message] = {}
        for error in errors if self._kernels and self._balanced else ():
            if not re.search(r"static.assert\w* failed|#error", error.text):
                for each in self._host_code_at(error):
                    blamed.setdefault(each, error)
        for each, error in blamed.items():
            if each in self._refused or each.body is None or each.tokens[0].text == "~":
                self._gone.add(each)
            self._refused.setdefault(each, error)
        return bool(blamed)

    def explain(self, refusal: Refusal) -> CompileError:
        """If device code needs what was blanked, the first error is the reason why it was."""
        chain = list(refusal.errors[:1])
        while chain and (cause := self._cause(chain[0])) and cause not in chain:
            chain.insert(0, cause)
        text = "\n\n".join([*(each.text for each in chain[:-1]), str(refusal)])
        notes = diagnostics.advice(text, self.absent_headers, self._source.main)
        if not self._kernels:
            notes.append(f"{self._source.main} has no function that is marked __global__.")
        text += "\n\n" + "\n".join(notes)
        if not chain:
            return CompileError(text.strip(), refusal.file, refusal.line)
        return CompileError(text.strip(), self._source.path_of(chain[0].file), chain[0].line)

    @property
    def absent_headers(self) -> dict[str, str]:
        """Those that were passed over, each with the place of its first #include."""
        places: dict[str, str] = {}
        for file, name, directive in self._passed_over:
            places.setdefault(name, f"{file}({directive.tokens[0].line})")
        return places

    def concerns_device(self, warning: Message) -> bool:
        """What only host code or Python refers to is not "never referenced"."""
        around = _at(self.declarations, warning)
        if "never referenced" in warning.text or "never used" in warning.text:
            if ': function "' in warning.text:
                return False
            around = [each for each in around if each.body is not None or each.members]
        elif not around:  # in a directive: perhaps the host's #pragma, or the prelude's macro again
            return "pragma" not in warning.text and not _redefines_prelude(warning)
        return any(each in self._needed or each.is_marked for each in around)

    def _cause(self, error: Message) -> Message | None:
        quoted = " ".join(re.findall(r"""["'](.*?)["']""", error.text.partition("\n")[0]))
        words = set(re.findall(r"\w+", diagnostics.demangled(quoted)))
        for each, cause in self._refused.items():
            is_enum = "enum" in each.words and each.body is None
            if cause != error and words & (each.words if is_enum or not each.names else each.names):
                return cause
        return None

    def _host_code_at(self, error: Message) -> Iterator[Declaration]:
        lacks_headers = bool(self.absent_headers.keys() - headers.STANDARD)
        found = [each for each in _at(self.declarations, error) if each not in self._gone]
        for each in [each for each in found if each not in self._needed] or found:
            methods = [
                member
                for member in _at(each.members, error)
                if member not in self._gone and _is_host_method(member)
            ]
            if methods:
                yield from methods
            elif not each.is_marked:
                yield each
            elif each not in self._needed and (lacks_headers or "__host__" in each.words):
                yield each  # such as a functor for Thrust

    def _mentioned_by(self, roots: Iterable[Declaration]) -> set[Declaration]:
        """The roots, and all whose names they lead to."""
        found, new = set(), set(roots)
        while new:
            found |= new
            words = {word for each in new for word in each.words}
            new = {each for each in self.declarations if each.names & words} - found
        return found

    def _unmentioned(self) -> Iterator[Declaration]:
        """Host functions and variables, and the launchers in macros that also define a kernel."""
        doubtful = {
            each
            for each in self.declarations
            if each.names and not each.is_marked and "constexpr" not in each.words
            if each.body is not None or (each.is_variable and "const" not in each.words)
        }
        yield from doubtful - self._mentioned_by(set(self.declarations) - doubtful)
        yield from (each for each in doubtful if "<<<" in each.words)
        for file, define in self._directives("define"):
            body = outline.macro(define)[1].body if define.tokens[2:] else []
            if any(token.text == "__global__" for token in body):
                inside = outline.declarations(file, body, self._macros)
                yield from (each for each in inside if "<<<" in each.words and not each.is_marked)

    def _host_includes(self) -> Iterator[tuple[str, str, Directive]]:
        for file, directive in self._directives("include"):
            name = "".join(token.text for token in directive.tokens[2:])
            if name in self._macros:
                name = "".join(token.text for token in self._macros[name].body)
            line = directive.tokens[0].line
            is_inside = any(each.file == file and line in each.lines for each in self._needed)
            if name.startswith("<") and not is_inside:
                name = name[1:].partition(">")[0]
                if not (headers.is_for_devices(name) and headers.installed(name)):
                    yield file, name, directive

    def _platform_errors(self) -> Iterator[tuple[str, Directive]]:
        """Device code has no operating system, so `#error Unsupported system` is for the host."""
        asks = False
        for file, directive in self._directives("if", "ifdef", "ifndef", "error"):
            if directive.word != "error":
                asks = any(_PLATFORM.fullmatch(token.text) for token in directive.tokens)
            elif asks and not self._source.confined:
                yield file, directive

    def _directives(self, *words: str) -> Iterator[tuple[str, Directive]]:
        for file, parts in self._scanned.items():
            for each in parts:
                if isinstance(each, Directive) and each.word in words:
                    yield file, each

    def _erase(self, texts: dict[str, list[str]], file: str, tokens: Sequence[Token]) -> None:
        """Macros and conditions among the tokens stay, because later code may depend on them."""
        _erase(texts[file], tokens)
        for place, directive in self._directives("pragma", "include"):
            if place == file and tokens[0].start < directive.tokens[0].start < tokens[-1].start:
                _erase(texts[file], directive.tokens)


def _redefines_prelude(warning: Message) -> bool:
    name = re.search(r"""["'](\w+)["']""", warning.text)
    if name is None or "redefin" not in warning.text:
        return False
    return f"#define {name[1]} " in headers.prelude()


def _is_host_method(member: Declaration) -> bool:
    """A data member is never blanked alone: that would move the others."""
    is_method = member.body is not None or (")" in member.words and not member.is_variable)
    takes_no_room = is_method or bool(member.words & {"static", "using", "typedef"})
    return takes_no_room and not member.is_marked


def _at(declarations: Iterable[Declaration], message: Message) -> list[Declaration]:
    return [
        each for each in declarations if each.file == message.file and message.line in each.lines
    ]


def _erase(text: list[str], tokens: Iterable[Token]) -> None:
    for token in tokens:
        text[token.start : token.end] = re.sub(r".", " ", token.text)


def _live_parts(
    source: Sources, arch: str, defines: Defines | None
) -> dict[str, list[Token | Directive]]:
    """Each file less what an #if skips.

    The compiler tells which that is. It gets the directives alone, with a numbered #warning at
    the start of each branch.
    """
    branches: list[tuple[str, list[Token | Directive]]] = []
    probes = {}
    for file, text in source.resolved.items():
        lines = [f"#warning branch_{len(branches)}"]
        branches.append((file, []))
        for part in outline.scan(text):
            branches[-1][1].append(part)
            if isinstance(part, Directive):
                written = text[part.tokens[0].start : part.tokens[-1].end]
                is_ours = part.word == "include" and part.tokens[-1].text[1:-1] in source.resolved
                is_once = part.word == "pragma" and part.tokens[-1].text == "once"
                if is_ours or is_once or part.word in (*_BRANCHES, "define", "undef"):
                    lines.append(written)
                if part.word in _BRANCHES:
                    lines.append(f"#warning branch_{len(branches)}")
                    branches.append((file, []))
        probes[file] = "\n".join(lines) + "\n"
    unit = replace(source, resolved=headers.stand_in_files() | probes)
    unit = with_macros(unit, defines).wrapped(headers.stand_ins(set(), set()))
    compiler = backend.current()
    folders = [str(each) for each in compiler.header_folders()]  # for __has_include
    job = backend.Job(unit.main, unit.resolved, arch.replace("sm_", "compute_"), (), (), folders)
    live = {int(number) for number in re.findall(r"branch_(\d+)", compiler.run(job).log)}
    parts: dict[str, list[Token | Directive]] = {}
    for number in sorted(live):
        file, found = branches[number]
        parts.setdefault(file, []).extend(found)
    return parts
