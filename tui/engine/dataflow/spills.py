"""Which local-memory accesses are spills."""

from tui.engine.dataflow.program import Program

_FEWEST_LIVE = 12  # under the lowest register limit that ptxas accepts, nothing needs to spill


def marked_spills(program: Program) -> list[int]:
    return [index for index, each in enumerate(program.instructions) if each.is_spill]


def inferred_spills(program: Program) -> list[int]:
    """Infer the spills of the kernel's own routine, in a listing without the compiler's marks."""
    slots = {
        index: slot
        for index, each in enumerate(program.instructions)
        if (slot := each.operation.stack_slot) is not None and not program.block_at(index).routine
    }
    if not slots or max(program.liveness.general_counts) < _FEWEST_LIVE:
        return []
    loads = [index for index in slots if program.operation(index).is_plain("load", "local")]
    if _takes_stack_address(program):
        # Any slot may then be part of an array. Only a spill's reload is flagged as its last use.
        loads = [index for index in loads if program.operation(index).accesses[0].is_last_use]
    reloaded = {slots[index] for index in loads}
    return [index for index, slot in slots.items() if slot in reloaded]


def _takes_stack_address(program: Program) -> bool:
    pointer = program.isa.abi.stack_pointer
    return any(
        pointer in operation.reads
        and pointer not in operation.writes
        and operation.stack_slot is None
        and not program.block_at(index).routine
        for index, operation in enumerate(each.operation for each in program.instructions)
    )


def spill_bytes(program: Program, spills: list[int]) -> tuple[int, int]:
    """Stored and loaded, as ptxas counts them: once an instruction, in the kernel itself."""
    own = [index for index in spills if not program.block_at(index).routine]
    accesses = [access for index in own for access in program.operation(index).accesses]
    stored = sum(access.size for access in accesses if access.verb == "store")
    return stored, sum(access.size for access in accesses) - stored
