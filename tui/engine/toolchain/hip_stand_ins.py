"""Declarations for the parts of HIP's host API that the headers beside this module lack.

They are host code, so a kernel that uses one still fails to build, and is never built wrongly.
"""

import re

_UNKNOWN = re.compile(
    r"error: (?:use of undeclared identifier|unknown type name) "
    r"'((?:hip(?:blas)?[A-Z]|HIP(?:BLAS)?_)\w*)'"
)
_TYPE = re.compile(r"hip\w+(_t|Params|Parms|Desc|Attributes|Extent|Ptr|Pos)")


def unknown_names(log: str) -> set[str]:
    return set(_UNKNOWN.findall(log))


def declarations_of(names: set[str]) -> str:
    return "".join(
        f"using {name} = gpulens_unknown;\n"
        if _TYPE.fullmatch(name)
        else f"extern const gpulens_unknown {name};\n"
        for name in sorted(names)
    )
