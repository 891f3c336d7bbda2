"""Turns a kernel's text into one flat list of instructions, with every name resolved."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from warpbook.simulator.calls import Calls
from warpbook.simulator.faults import Sources
from warpbook.simulator.memory import GROUP_SCRATCH, GROUP_SCRATCH_BYTES
from warpbook.simulator.parser import (
    BEGIN_ASM,
    END_ASM,
    Declaration,
    Function,
    Module,
    parse_declaration,
    parse_number,
)
from warpbook.simulator.scope import Scope
from warpbook.simulator.syntax import (
    CLOCKS,
    TYPES,
    Address,
    Instruction,
    Label,
    Location,
    Not,
    Operand,
    Register,
    Symbol,
    Unsupported,
)

_STATEMENT = re.compile(
    r"\s*(?:\.loc\s(?P<loc>[^\n]*)|(?P<brace>[{}])|(?P<label>[\w$%]+)\s*:|(?P<text>[^;]*);)"
)
_INSTRUCTION = re.compile(r"(?:@\s*(!?\s*[\w$%]+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")
_CALL = re.compile(r"(?:\(([^)]*)\)\s*,)?\s*([\w$%]+)\s*(?:,\s*\(([^)]*)\))?.*", re.DOTALL)
_SPECIAL = re.compile(r"%(n?tid\.[xyz]|n?ctaid\.[xyz]|\w+id|lanemask_\w+|\w+_smem_size)")


@dataclass
class Assembly:
    """A kernel, flattened. Its symbols have no addresses yet."""

    instructions: list[Instruction] = field(default_factory=list)
    parameters: list[Symbol] = field(default_factory=list)
    shared: dict[str, Symbol] = field(default_factory=dict)
    local: list[Symbol] = field(default_factory=list)
    special: dict[str, Register] = field(default_factory=dict)  # %tid.x and its kin


def assemble(
    module: Module, kernel: Function, variables: Mapping[str, Symbol], sources: Sources
) -> Assembly:
    """Flatten `kernel`. `variables` are the module's `__device__` and `__constant__` ones."""
    assembler = Assembler(module, variables, sources)
    parameters = assembler.assembly.parameters
    parameters += [_symbol(parameter, "param") for parameter in kernel.parameters]
    try:
        assembler.splice(kernel, {symbol.name: symbol for symbol in parameters}, ())
    except Unsupported as error:  # a declaration, which has no line
        raise sources.unsupported(error, ()) from None
    assembler.emit("exit", ())
    assembler.calls.finish()
    return assembler.assembly


def _symbol(declaration: Declaration, space: str) -> Symbol:
    return Symbol(declaration.name, space, declaration.size, declaration.align)


class Assembler:
    """Appends statements to an `Assembly`."""

    def __init__(self, module: Module, variables: Mapping[str, Symbol], sources: Sources) -> None:
        self.module, self.variables, self.sources = module, variables, sources
        self.assembly = Assembly()
        self.calls = Calls(self)
        self.in_asm = False

    def emit(
        self,
        opcode: str,
        locations: tuple[Location, ...],
        *operands: Operand,
        guard: Register | Not | None = None,
        text: str = "",
    ) -> None:
        """Append an instruction. Without a line of its own, it takes the previous one's."""
        code = self.assembly.instructions
        locations = locations or (code[-1].locations if code else ())
        text = text or opcode
        code.append(Instruction(len(code), opcode, text, locations, operands, guard, self.in_asm))

    def place(self, label: Label) -> None:
        """Make `label` point at the next instruction."""
        label.index = len(self.assembly.instructions)

    def splice(
        self, function: Function, arguments: dict[str, Operand], callers: tuple[Location, ...]
    ) -> None:
        """Append a function's body. Names are declared first, since a branch may jump ahead."""
        end = Label()
        for item, scope, locations in self.declare(function.body, Scope(None, arguments)):
            if isinstance(item, Label):
                self.place(item)
                continue
            if item in (BEGIN_ASM, END_ASM):
                self.in_asm = item == BEGIN_ASM
                continue
            try:
                self.instruction(item, scope, locations + callers, end)
            except Unsupported as error:
                raise self.sources.unsupported(error, locations + callers) from None
        self.place(end)

    def declare(
        self, body: str, scope: Scope
    ) -> list[tuple[str | Label, Scope, tuple[Location, ...]]]:
        """Enter each declaration in its scope, and return the labels and instructions."""
        items: list[tuple[str | Label, Scope, tuple[Location, ...]]] = []
        chains: dict[tuple[str, ...], tuple[Location, ...]] = {}
        locations: tuple[Location, ...] = ()
        tables: list[tuple[Label, Scope, list[str]]] = []
        label = Label()
        for statement in _STATEMENT.finditer(body):
            loc, brace, name, text = statement.groups()
            if loc:
                locations = self.locate(loc, chains) or locations
            elif brace:
                scope = Scope(scope) if brace == "{" else scope.parent or scope
            elif name:
                scope.names[name] = label = Label()
                items.append((label, scope, locations))
            elif text.startswith(".branchtargets"):
                tables.append((label, scope, re.findall(r"[\w$%]+", text)[1:]))
            elif text.startswith(".reg"):
                scope.declare_registers(text)
            elif text.startswith((".shared", ".local", ".param")):
                declaration = parse_declaration(text)
                scope.names[declaration.name] = self.allocate(declaration)
            elif text in (BEGIN_ASM, END_ASM) or (text and not text.startswith(".")):
                items.append((text, scope, locations))
        for label, scope, names in tables:
            label.table = tuple(t for t in map(scope.find, names) if isinstance(t, Label))
        return items

    def locate(
        self, loc: str, chains: dict[tuple[str, ...], tuple[Location, ...]]
    ) -> tuple[Location, ...]:
        """Read `.loc file line column`. Its `inlined_at` refers to an earlier `.loc`."""
        place = tuple(loc.partition(",")[0].split())
        caller = tuple(loc.partition("inlined_at")[2].split())

        def location(place: tuple[str, ...]) -> tuple[Location, ...]:
            file, line = self.module.files.get(int(place[0]), "?"), int(place[1])
            return (Location(file, line),) if line else ()  # line 0: the compiler's own code

        callers = (chains.get(caller) or location(caller)) if caller else ()
        chains[place] = location(place) + callers
        return chains[place]

    def allocate(self, declaration: Declaration) -> Symbol:
        if declaration.space == "shared":
            return self.assembly.shared.setdefault(declaration.name, _symbol(declaration, "shared"))
        self.assembly.local.append(_symbol(declaration, "local"))
        return self.assembly.local[-1]

    def instruction(
        self, text: str, scope: Scope, locations: tuple[Location, ...], end: Label
    ) -> None:
        match = _INSTRUCTION.fullmatch(text)
        if match is None:
            raise Unsupported(f"the statement `{text}`")
        condition, opcode, rest = match.groups()
        guard = self.operand(condition, scope) if condition else None
        assert guard is None or isinstance(guard, Register | Not)
        text = " ".join(text.split())
        if opcode in ("call", "call.uni"):
            after = Label()
            if guard is not None:
                skip = guard.register if isinstance(guard, Not) else Not(guard)
                self.emit("bra", locations, after, guard=skip, text=text)
            self.call(rest, scope, locations)
            self.place(after)
        elif opcode in ("ret", "ret.uni") and self.calls.inlining:
            self.emit("bra", locations, end, guard=guard, text=text)
        else:
            operands = [self.operand(part, scope) for part in _OPERAND.findall(rest)]
            self.emit(opcode, locations, *operands, guard=guard, text=text)

    def call(self, text: str, scope: Scope, locations: tuple[Location, ...]) -> None:
        match = _CALL.fullmatch(text)
        assert match is not None
        name = match[2]
        results, arguments = (
            [self.operand(part, scope) for part in _OPERAND.findall(match[group] or "")]
            for group in (1, 3)
        )
        pointer = scope.find(name)
        callee = pointer if isinstance(pointer, Register) else name
        self.calls.call(callee, arguments, results, locations)

    def operand(self, text: str, scope: Scope) -> Operand:
        if text in scope.names:
            return scope.names[text]
        text = text.strip()
        if text[0] in "-0123456789":
            return parse_number(text)
        if text[0] == "(":
            return self.operand(text[1:-1], scope)
        if text[0] == "{" or "|" in text:
            return tuple(self.operand(part, scope) for part in re.split(r"[,|]", text.strip("{}")))
        if text[0] == "[" or "+" in text:
            name, *terms = text.strip("[]").replace(" ", "").split("+")
            base = self.operand(name, scope)
            assert isinstance(base, Register | Symbol | int)
            return Address(base, sum(_product(term) for term in terms))
        if text[0] == "!":
            register = self.operand(text[1:], scope)
            assert isinstance(register, Register)
            return Not(register)
        return None if text == "_" else scope.find(text) or self.outer_name(text, scope)

    def outer_name(self, name: str, scope: Scope) -> Operand:
        """Resolve a name that the function does not declare."""
        if name == "WARP_SZ":
            return 32
        if name in ("%envreg1", "%envreg2"):  # where a cooperative launch keeps its grid's barrier
            return 0
        if name == "%reserved_smem_offset_1":
            scratch = Symbol(GROUP_SCRATCH, "shared", GROUP_SCRATCH_BYTES, 16)
            return self.assembly.shared.setdefault(GROUP_SCRATCH, scratch)
        if name in self.variables:
            return self.variables[name]
        if name in self.module.variables:
            return self.allocate(self.module.variables[name])
        if _SPECIAL.fullmatch(name) or name in CLOCKS:
            dtype = TYPES["u64" if name in ("%clock64", "%globaltimer") else "u32"]
            return self.assembly.special.setdefault(name, Register(name, dtype))
        vector = scope.find(name[:-2])
        if isinstance(vector, tuple) and name[-2] == ".":
            return vector["xyzw".index(name[-1])]
        if name in self.module.functions:
            return self.module.function_address(name)
        raise Unsupported(f"the operand `{name}`")


def _product(term: str) -> int:
    """The value of an offset, which hand-written PTX may spell as `4*32`."""
    first, _, rest = term.partition("*")
    return int(parse_number(first.strip("()"))) * (_product(rest) if rest else 1)
