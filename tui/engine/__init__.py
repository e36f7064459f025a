"""Everything that gpulens knows and does, with nothing of the screen.

Its packages are layers, each importing only those below it. `docs/developing.md` lists them, and
`pyproject.toml` holds them to their order.
"""
