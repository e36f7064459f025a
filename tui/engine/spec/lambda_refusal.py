"""Why a spec cannot run a kernel that runs a lambda."""

from tui.engine.base.errors import InputError


def lambda_refusal(label: str) -> InputError:
    return InputError(
        f"`{label}` runs a lambda, which cannot be launched from a spec: its type has no name, "
        "and the compiler lays out its captures. Move its body into a __global__ function, or "
        "profile the program with `gpulens profile`."
    )
