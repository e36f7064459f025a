"""What NVML knows of a GPU: who else uses it, its clock, and what holds that back."""

import time
from contextlib import suppress
from typing import Any, NamedTuple

from tui.engine.base.words import counted

_LIMITS = {
    0x02: "a set clock",
    0x04: "the power cap",
    0x08: "hardware slowdown",
    0x10: "sync boost",
    0x20: "heat",
    0x40: "heat",
    0x80: "the power brake",
}
_UNKNOWN_STATE = 32
_BUSY_PERCENT = 5
_LOAD_PERIOD_S = 1.1  # NVML averages over up to a second


class Use(NamedTuple):
    """Other processes' use of a GPU. None where NVML does not say."""

    processes: int | None = None
    percent: int | None = None

    @property
    def is_busy(self) -> bool:
        # In a container, the processes of others may be hidden while their load is not.
        return bool(self.processes) or (self.percent or 0) >= _BUSY_PERCENT

    def __str__(self) -> str:
        if not self.is_busy:
            return "use unknown" if self == (None, None) else "idle"
        parts = [counted(self.processes, "process", "processes")] if self.processes else []
        parts += [f"{self.percent}% load"] if self.percent else []
        return f"busy: {', '.join(parts)}"


class Reading(NamedTuple):
    """A GPU's state, up to a second old. None where NVML does not say."""

    sm_mhz: int | None = None
    memory_mhz: int | None = None
    watts: float | None = None
    celsius: int | None = None
    fan_percent: int | None = None
    state: int | None = None  # P0 is the fastest
    load_percent: int | None = None
    memory_load_percent: int | None = None
    limits: tuple[str, ...] = ()


class Monitor:
    """Found by UUID, since NVML's numbers ignore CUDA_VISIBLE_DEVICES and CUDA's order."""

    def __init__(self, uuid: str) -> None:
        self._nvml: Any = None
        with suppress(ImportError):
            import pynvml

            self._nvml = pynvml
        self._ask("nvmlInit")
        self._own = self._card = self._ask("nvmlDeviceGetHandleByUUID", f"GPU-{uuid}")
        self.is_mig = False
        if self._own is None and (own := self._ask("nvmlDeviceGetHandleByUUID", f"MIG-{uuid}")):
            self._own, self.is_mig = own, True
            self._card = self._ask("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", own)

    def _ask(self, name: str, *arguments: object) -> Any:
        """Call NVML. None for whatever this library, driver or card lacks."""
        if hasattr(self._nvml, name) and all(each is not None for each in arguments):
            with suppress(self._nvml.NVMLError):
                return getattr(self._nvml, name)(*arguments)
        return None

    @property
    def processes(self) -> int | None:
        """Counted, since a container's process ids are not those that NVML gives."""
        running = self._ask("nvmlDeviceGetComputeRunningProcesses", self._own)
        return None if running is None else len(running)

    @property
    def use(self) -> Use:
        """Ask before making a context, or this process is counted."""
        use = self._use()
        if use.is_busy and not use.processes:
            time.sleep(_LOAD_PERIOD_S)  # the load may be of a program that has just ended
            return self._use()
        return use

    def _use(self) -> Use:
        rates = self._ask("nvmlDeviceGetUtilizationRates", self._own)
        return Use(self.processes, None if rates is None else int(rates.gpu))

    @property
    def clock_mhz(self) -> int | None:
        clock: int | None = self._ask("nvmlDeviceGetClockInfo", self._card, 1)  # NVML_CLOCK_SM
        return clock

    @property
    def reading(self) -> Reading:
        milliwatts = self._ask("nvmlDeviceGetPowerUsage", self._card)
        rates = self._ask("nvmlDeviceGetUtilizationRates", self._own)
        state = self._ask("nvmlDeviceGetPerformanceState", self._card)
        return Reading(
            self.clock_mhz,
            self._ask("nvmlDeviceGetClockInfo", self._card, 2),  # NVML_CLOCK_MEM
            None if milliwatts is None else milliwatts / 1000,
            self._ask("nvmlDeviceGetTemperature", self._card, 0),  # NVML_TEMPERATURE_GPU
            self._ask("nvmlDeviceGetFanSpeed", self._card),
            None if state == _UNKNOWN_STATE else state,
            None if rates is None else int(rates.gpu),
            None if rates is None else int(rates.memory),
            tuple(self.limits),
        )

    @property
    def limits(self) -> list[str]:
        bits = self._ask("nvmlDeviceGetCurrentClocksEventReasons", self._card)
        if bits is None:  # its name before driver 535
            bits = self._ask("nvmlDeviceGetCurrentClocksThrottleReasons", self._card) or 0
        return list(dict.fromkeys(name for bit, name in _LIMITS.items() if bits & bit))
