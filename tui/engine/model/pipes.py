"""What an operation asks of the machine, in terms that hold for every instruction set."""

from enum import Enum, auto
from typing import NamedTuple


class Pipe(Enum):
    NONE = auto()  # it takes only its issue slot
    FP32 = auto()
    MULTIPLY = auto()  # of integers, on half of the FP32 lanes or fewer
    HALF = auto()
    SUM = auto()  # integer sums and comparisons
    LOGIC = auto()  # shifts, selections and the rest of the ALU's work
    SPECIAL = auto()  # transcendentals, conversions and bit counts
    FP64 = auto()
    TENSOR = auto()
    UNIFORM = auto()
    MEMORY = auto()  # through the load/store unit, as shuffles also go
    TEXTURE = auto()
    CONSTANT = auto()  # a load from a constant bank, or of a special register
    BRANCH = auto()


class Order(Enum):
    """What an operation waits for or starts, besides its registers."""

    NONE = auto()
    BARRIER = auto()
    FENCE = auto()  # waits until earlier stores can be seen
    COMMITS_COPIES = auto()
    AWAITS_COPIES = auto()
    STARTS_BULK_COPY = auto()
    EXPECTS_BYTES = auto()  # tells a barrier how many those copies will bring
    STARTS_MATRIX = auto()  # which goes on while the warp does
    AWAITS_MATRICES = auto()
    AWAITS_LOADS = auto()  # from global memory, where no scoreboard follows their registers
    POLLS = auto()  # a barrier in memory, or sleeps


class Load(NamedTuple):
    pipe: Pipe
    passes: float = 1  # through the pipe. On tensor cores, FP16 multiply-adds of as long
    order: Order = Order.NONE
    pending: int = 0  # the groups that a wait lets stay in flight
    ends_group: bool = False
    sums_in_fp32: bool = False  # which halves the tensor rate of a GeForce
    precision: str = ""  # these two are of a matrix instruction, as a roofline names it
    flops: float = 0
    is_guessed: bool = False  # its shape is in a descriptor, and not in its text
