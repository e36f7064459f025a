"""Prints the driver's version and GPUs as JSON. A script, so that a sick driver hangs only it."""

import json
from typing import Any


def query() -> dict[str, Any]:
    from cuda.bindings import driver

    def checked(reply: tuple[Any, ...]) -> Any:
        if reply[0] != driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError(f"the driver answered {reply[0].name}")
        return reply[-1]

    def attribute(device: Any, name: str) -> int:
        key = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(checked(driver.cuDeviceGetAttribute(key, device)))

    checked(driver.cuInit(0))
    devices = [checked(driver.cuDeviceGet(i)) for i in range(checked(driver.cuDeviceGetCount()))]
    return {
        "version": checked(driver.cuDriverGetVersion()),
        "gpus": [
            {
                "name": checked(driver.cuDeviceGetName(256, device)).split(b"\0")[0].decode(),
                "major": attribute(device, "COMPUTE_CAPABILITY_MAJOR"),
                "minor": attribute(device, "COMPUTE_CAPABILITY_MINOR"),
                "multiprocessors": attribute(device, "MULTIPROCESSOR_COUNT"),
            }
            for device in devices
        ],
    }


if __name__ == "__main__":
    try:
        print(json.dumps(query()))
    except (ImportError, RuntimeError) as error:
        print(json.dumps({"problem": str(error).partition("\n")[0]}))
