"""AMD's buffer operations, spelled as the accesses through pointers that they were made from."""

import re

_BUFFER = re.compile(
    r"(?P<results>%[^=]* = )?amdg\w*\.buffer_(?P<verb>\w+) (?P<before>[^\[]*?)"
    r"(?P<base>%[\w.$#-]+)\[(?P<offsets>%[\w.$#-]+)\](?P<after>.*)"
)
_NAMES = {"load_to_local": "async_copy_global_to_local"}
_TENSOR = re.compile(r"tensor<((?:\d+x)+)(\w+)(, [^\]]*?>)(?:\]| loc\(|$)")
_POINTER = re.compile(r"(?:!tt\.ptr|: )<(\w+)[,>]")


def through_pointers(line: str) -> list[str]:
    """Give the lines that stand for this one, with the access last. Others stay as they are."""
    access = _BUFFER.fullmatch(line) if ".buffer_" in line else None
    if not (access and (tensor := _TENSOR.search(access["after"]))):
        return [line]
    pointer, place = _POINTER.search(access["after"]), re.search(r" loc\(#\w+\)$", line)
    kind = f"tensor<{tensor[1]}!tt.ptr<{pointer[1] if pointer else tensor[2]}>{tensor[3]}"
    ending = f" : {kind}{place[0] if place else ''}"
    others = re.sub(r"stride = %\S+", "", access["before"] + access["after"].partition(" : ")[0])
    operands = re.findall(r"(?:mask )?(?:= )?%[\w.$#-]+", others)
    name = _NAMES.get(access["verb"], access["verb"])
    return [
        f"%buffer.bases = tt.splat {access['base']}{ending}",
        f"%buffer.pointers = tt.addptr %buffer.bases, {access['offsets']}{ending}",
        f"{access['results'] or ''}tt.{name} {', '.join(['%buffer.pointers', *operands])}{ending}",
    ]
