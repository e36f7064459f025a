"""Source in which only one kernel has a body, and every line is where it was.

The others stay declared, so that the code which launches or instantiates them still compiles.
"""

from collections.abc import Sequence

from tui.engine.cpp.heads import nearest_heads
from tui.engine.cpp.names import base_name
from tui.engine.cpp.preprocessor import past, preprocessed
from tui.engine.model import Definition

_IS_CHOSEN = "gpulens_is_chosen"
PRELUDE = f"""#ifndef GPULENS_ONE_KERNEL
#define GPULENS_ONE_KERNEL
template <auto> constexpr bool {_IS_CHOSEN} = false;
#endif
"""


def choice_of(kernel: str) -> str:
    """The line that picks a template's instance. It comes last, after the types that it names."""
    return (
        f"\ntemplate <> constexpr bool {_IS_CHOSEN}<&{kernel}> = true;\n" if "<" in kernel else ""
    )


def with_one_body(text: str, definitions: Sequence[Definition], kernel: str) -> str:
    """Discard the bodies of the kernels that the text defines, but for that of `kernel`."""
    code, insertions = preprocessed(text).balanced, dict[int, str]()
    for definition in definitions:
        name, parameters = base_name(definition.name), definition.template_parameters
        if name != base_name(kernel):
            condition = "false"
        elif parameters and "<" in kernel:
            condition = f"{_IS_CHOSEN}<&{name}<{', '.join(parameters)}>>"
        else:
            continue
        for head in nearest_heads(text, name, definition.location.line):
            insertions[head.end] = f" if constexpr ({condition}) {{"
            closing = past(code, head.end - 1, "{}") - 1
            insertions[closing] = insertions.get(closing, "").removesuffix("}") + "}"
    for position in sorted(insertions, reverse=True):
        text = text[:position] + insertions[position] + text[position:]
    return text
