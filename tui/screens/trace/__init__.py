"""The Trace tab: where a whole program's time goes."""

from tui.screens.trace.tab import TraceTab

__all__ = ["TraceTab"]
