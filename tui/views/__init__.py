"""Plain functions from the model to styled rows, shared by the screens and the printers.

Nothing here imports Textual.
"""
