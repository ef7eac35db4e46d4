"""The types of generated programs, and how their values print and compare.

A type is a name, or a tuple of a name and its arguments. Values are immutable Python values, so
nothing can be shared by accident. A collection, a struct, a Box and an Option are tuples, a map is
a tuple of pairs, and a variant is its name and its payload.
"""

from .arithmetic import BITS, FLOATS, float_text

ARRAY_LENGTH = 2
TEXTS = ("Str", "String")
COLLECTIONS = ("Vec", "VecDeque", "Set", "Map")

DECLARATIONS = """\
#[derive(Copy)]
struct Cell { small: U8, wide: I64, pair: [I16; 2] }
struct Record { count: I32, items: Vec[I32], name: Str, cell: Cell }
struct Pair[A, B] { left: A, right: B }
enum Shape { Empty, Single(I32), Listed(Str, Vec[I32]) }
enum Either[A, B] { Left(A), Right(B), Both(A, B) }
enum Tree { Leaf, Fork(Box[Tree], Str, Box[Tree]) }
"""


def head(ty):
    return ty if isinstance(ty, str) else ty[0]


def fields(ty):
    match ty:
        case "Cell":
            return {"small": "U8", "wide": "I64", "pair": ("Array", "I16")}
        case "Record":
            return {"count": "I32", "items": ("Vec", "I32"), "name": "Str", "cell": "Cell"}
        case ("Pair", left, right):
            return {"left": left, "right": right}
        case ("Tuple", *parts):
            return dict(enumerate(parts))
    return {}


def variants(ty):
    match ty:
        case "Shape":
            return {"Empty": (), "Single": ("I32",), "Listed": ("Str", ("Vec", "I32"))}
        case "Tree":
            return {"Leaf": (), "Fork": (("Box", "Tree"), "Str", ("Box", "Tree"))}
        case ("Either", left, right):
            return {"Left": (left,), "Right": (right,), "Both": (left, right)}
        case ("Result", value, error):
            return {"Ok": (value,), "Err": (error,)}
    return {}


def variant_path(ty, name):
    return name if head(ty) == "Result" else f"{head(ty)}.{name}"


def written(ty):
    if isinstance(ty, str):
        return ty
    parts = ", ".join(map(written, ty[1:]))
    return {"Tuple": f"({parts})", "Array": f"[{parts}; {ARRAY_LENGTH}]"}.get(
        ty[0], f"{ty[0]}[{parts}]"
    )


def is_copy(ty):
    if head(ty) in ("Tuple", "Array"):
        return all(map(is_copy, ty[1:]))
    return ty in BITS or ty in FLOATS or ty in ("Bool", "Char", "Str", "Cell")


def stays_usable(ty):
    return is_copy(ty) or head(ty) in COLLECTIONS


def is_key(ty):
    """Whether it has a hash and an order, and Python orders and compares its values alike."""
    if head(ty) in ("Tuple", "Vec"):
        return all(map(is_key, ty[1:]))
    return ty in BITS or ty in ("Char", *TEXTS)


def shown(ty, value):
    kind = head(ty)
    if kind in FLOATS:
        return float_text(ty, value)
    if kind == "Tuple":
        return f"({', '.join(map(shown, ty[1:], value))})"
    if fields(ty):
        parts = zip(fields(ty).items(), value, strict=True)
        return f"{kind} {{ {', '.join(f'{name}: {shown(t, v)}' for (name, t), v in parts)} }}"
    if variants(ty):
        name, *payload = value
        return name + (shown(("Tuple", *variants(ty)[name]), payload) if payload else "")
    if kind in ("Vec", "VecDeque", "Array", "Set"):
        items = ", ".join(shown(ty[1], each) for each in value)
        return f"{{{items}}}" if kind == "Set" else f"[{items}]"
    if kind == "Map":
        return f"{{{', '.join(f'{shown(ty[1], k)}: {shown(ty[2], v)}' for k, v in value)}}}"
    if kind == "Option":
        return f"Some({shown(ty[1], value[0])})" if value else "None"
    if kind == "Box":
        return shown(ty[1], value[0])
    return str(value).lower() if kind == "Bool" else str(value)


def equal(ty, left, right):
    """By contents; a NaN equals nothing, and the order of a map or a set does not count."""
    if head(ty) == "Set":
        return set(left) == set(right)
    if head(ty) == "Map":
        other = dict(right)
        return len(left) == len(right) and all(
            key in other and equal(ty[2], value, other[key]) for key, value in left
        )
    if variants(ty):
        return left[0] == right[0] and all(map(equal, variants(ty)[left[0]], left[1:], right[1:]))
    if not isinstance(left, tuple):
        return left == right
    types = fields(ty).values() or [ty[1]] * len(left)
    return len(left) == len(right) and all(map(equal, types, left, right))
