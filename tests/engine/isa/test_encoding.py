"""Control bits, checked against what the text of real code implies."""

import pytest

from tests.helpers import SAMPLES, analysed_once
from tui.engine.isa.sass.encoding import schedule_at
from tui.engine.model import Schedule


def test_each_field_has_its_own_bits():
    word = 13 << 105 | 1 << 109 | 2 << 110 | 7 << 113 | 0b100001 << 116 | 15 << 122
    code = bytes(16) + word.to_bytes(16, "little")
    assert schedule_at(code, 16) == Schedule(13, False, 2, None, (0, 5))
    assert schedule_at(code, 32) is None


@pytest.mark.parametrize("name", ["sgemm_slow", "sgemm_fixed"])
def test_a_global_load_is_waited_for_by_its_first_use(name):
    code = analysed_once(SAMPLES / "sgemm.cu")[name].listing.instructions
    loads = [at for at, found in enumerate(code) if found.operation.is_plain("load", "global")]
    assert loads
    for at in loads:
        result = code[at].operation.write_mask
        use = next(n for n in range(at + 1, len(code)) if code[n].operation.read_mask & result)
        waited = {number for later in code[at + 1 : use + 1] for number in later.schedule.waits}
        assert code[at].schedule.write_scoreboard in waited
