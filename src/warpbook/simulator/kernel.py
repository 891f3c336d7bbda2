"""One kernel, decoded and ready to run on any grid."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warpbook.simulator import flow, idioms, memory, pointers
from warpbook.simulator.assembler import assemble
from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.faults import Sources
from warpbook.simulator.instructions import decode
from warpbook.simulator.instructions.operands import Reader, reader
from warpbook.simulator.instructions.warp import member_mask
from warpbook.simulator.parser import Function, Module
from warpbook.simulator.syntax import CLOCKS, TYPES, Array, Instruction, Symbol, Unsupported


@dataclass(frozen=True)
class Code:
    """A basic block, decoded."""

    block: flow.BasicBlock
    steps: list[tuple[Instruction, Step]]
    members: Reader | None  # the lanes that must be here before the first step runs
    control: Instruction | None  # the branch, exit or barrier that ends it
    guard: Reader | None  # the control instruction's


class Kernel:
    """The decoded basic blocks by rank, and what a block and a thread need to run them."""

    def __init__(
        self, module: Module, function: Function, variables: Mapping[str, Symbol], sources: Sources
    ) -> None:
        self.sources = sources
        assembly = assemble(module, function, variables, sources)
        self.instructions = assembly.instructions
        self.has_wgmma = any(each.name == "wgmma" for each in self.instructions)
        self.parameters = assembly.parameters
        self.shared = list(assembly.shared.values())
        self.special = [each for each in assembly.special.values() if each.name not in CLOCKS]

        base = memory.window_base(memory.PARAMETER_WINDOW)
        self.parameter_bytes = memory.pack(self.parameters, base) - base
        local_bytes = memory.pack(assembly.local)
        self.local_bytes = local_bytes + -local_bytes % 16
        if self.local_bytes > memory.MAX_LOCAL_BYTES:
            raise sources.fault(
                f"This kernel's local arrays take {self.local_bytes:,} bytes for each thread, and "
                f"a GPU allows {memory.MAX_LOCAL_BYTES:,}. Pass such an array as an argument.",
                next((each.locations for each in self.instructions if each.locations), ()),
            )
        memory.place_shared(self.shared)

        blocks = flow.basic_blocks(self.instructions)
        self.slots = flow.assign_slots(blocks, assembly.special.values())
        self.code = [self._decode_block(block) for block in blocks]

    @cached_property
    def loads(self) -> idioms.Loads:
        return idioms.Loads(self.instructions)

    @cached_property
    def pointers(self) -> pointers.Origins:
        return pointers.origins(self.instructions)

    @cached_property
    def unset_slots(self) -> list[int]:
        """The registers that a thread might read before it sets them."""
        registers = flow.read_before_set([code.block for code in self.code]) - set(self.special)
        return [each.slot for each in registers if each.name not in CLOCKS]

    def fresh_registers(self, batch: Batch) -> list[Array]:
        """The register file at the kernel's entry."""
        zeros = {dtype: np.zeros((1, 1), dtype) for dtype in set(self.slots)}
        registers = [zeros[dtype] for dtype in self.slots]
        for register in self.special:
            registers[register.slot] = batch.special_register(register.name)
        return registers

    def _decode_block(self, block: flow.BasicBlock) -> Code:
        first, last = block.instructions[0], block.instructions[-1]
        control = last if flow.is_control(last) else None
        body = block.instructions[:-1] if control else block.instructions
        return Code(
            block,
            [(instruction, self._decode(instruction)) for instruction in body],
            member_mask(first) if flow.is_warp_wide(first) else None,
            control,
            reader(control.guard, TYPES["pred"]) if control and control.guard else None,
        )

    def _decode(self, instruction: Instruction) -> Step:
        try:
            return decode(instruction)
        except Unsupported as error:
            raise self.sources.unsupported(error, instruction.locations) from None
