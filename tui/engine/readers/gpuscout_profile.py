"""A GPUscout result's metrics as a profile of one launch, under the counters' own names."""

from collections.abc import Mapping

import numpy as np

from tui.engine.counters.catalogue import nvidia_names
from tui.engine.model.launches import Dispatch, Launches, Profile

_CAVEAT = "GPUscout keeps only the last launch, and estimates the traffic past L1 from hit rates."


def launches_of(name: str, number: int, metrics: Mapping[str, float | None]) -> Launches | None:
    values, units = {}, {}
    for key, value in ((key.lower(), each) for key, each in metrics.items() if each is not None):
        counter = nvidia_names()["gpuscout"].get(key)
        if key.endswith("_per_warp_active"):
            counter = f"{key.removeprefix('misc.')}.pct"
        is_scaled = counter and key.endswith("bytes") and not key.startswith("texture")
        counter = counter or f"gpuscout.{key.replace('.', '_')}"
        values[counter] = value / 32 if is_scaled else value
        is_share = ".pct" in counter or (key.endswith("_perc") and key != "local.l2_queries_perc")
        units[counter] = "%" if is_share else "sector" if "sectors" in counter else ""
    if not values:
        return None
    row = np.array([list(values.values())])
    return Launches(
        ((Profile("GPUscout", [Dispatch(number, name)], units, row, caveat=_CAVEAT), [0]),)
    )
