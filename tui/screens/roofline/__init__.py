"""The Roofline tab."""

from tui.screens.roofline.tab import RooflineTab

__all__ = ["RooflineTab"]
