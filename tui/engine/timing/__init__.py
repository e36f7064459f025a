"""The time model: how long a launch takes, what limits it, and where the time goes.

`launch_work` gives a launch's `Work`: how often each instruction runs, and the bytes at each level.
That comes from a profile (`profiled`), or from running sample blocks (`derived`, with `counts` and
`traffic`). `demand` gives the clocks that each unit is busy, `one_warp` those that a warp waits,
and `waves` puts them together. `cures` takes a fault out of the work. `estimates` is the way in.
"""
