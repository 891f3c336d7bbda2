"""Runs PTX on the CPU with NumPy, and says where a kernel goes wrong.

A launch passes through the modules in this order:

    parser      splits the text into variables and functions
    assembler   turns one kernel, with the functions it calls, into a list of instructions
    flow        cuts that list into basic blocks and gives each register a slot
    instructions/  decodes each instruction, once, into a closure
    scheduler   runs the closures on a batch of blocks, with masks for threads that diverge
    barriers, phase_waits  hold the threads that wait; mbarriers counts for the latter
    products    checks what happens while a `wgmma` is under way
    access      checks each visit to memory for bounds and alignment
    races       compares it with the history of its words, under the order that barriers give
    unwritten   follows undefined values until they are used
"""

from warpbook.simulator.budget import LaunchTooLarge, limits
from warpbook.simulator.faults import CHECKS, ignorable
from warpbook.simulator.observer import Access, Observer, Outline
from warpbook.simulator.program import Program, unset
from warpbook.simulator.syntax import Instruction, Location

__all__ = [
    "CHECKS",
    "Access",
    "Instruction",
    "LaunchTooLarge",
    "Location",
    "Observer",
    "Outline",
    "Program",
    "ignorable",
    "limits",
    "unset",
]
