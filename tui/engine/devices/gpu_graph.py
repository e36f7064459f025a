"""Launches as one CUDA graph, which the GPU runs back to back with no call from the host."""

from collections.abc import Iterable
from contextlib import suppress

from tui.engine.devices.driver import DriverError, Enqueue, call, constant


class Graph:
    def __init__(self, launches: Iterable[Enqueue]) -> None:
        """Capture the launches. None of them runs yet."""
        # The default stream cannot be captured.
        stream = call("cuStreamCreate", int(constant("CUstream_flags", "CU_STREAM_NON_BLOCKING")))
        try:
            mode = constant("CUstreamCaptureMode", "CU_STREAM_CAPTURE_MODE_RELAXED")
            call("cuStreamBeginCapture", stream, mode)
            try:
                for launch in launches:
                    launch(stream)
            finally:
                graph = call("cuStreamEndCapture", stream)
            self._ready = call("cuGraphInstantiate", graph, 0)
            call("cuGraphDestroy", graph)
        finally:
            with suppress(DriverError):
                call("cuStreamDestroy", stream)

    def enqueue(self) -> None:
        call("cuGraphLaunch", self._ready, 0)

    def free(self) -> None:
        call("cuGraphExecDestroy", self._ready)
