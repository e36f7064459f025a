"""The Run tab."""

from tui.screens.run.tab import RunTab

__all__ = ["RunTab"]
