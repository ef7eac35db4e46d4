"""Who may use a method, an associated constant or a field.

The spec's structs never mark a field, and a package's files see each other's private names. So a
struct, or an impl at the top of a file, keeps its members from them only if it marks one `pub`.
"""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir.items import Adt, Function, Impl, Module, in_library
from mighty.hir.lookup import is_inside
from mighty.typeck.checker import Checker


def check_method(checker: Checker, method: Function, span: Span) -> None:
    impl, home = method.owner, method.module
    if not isinstance(impl, Impl) or impl.trait or in_library(home):
        return
    asker = checker.function.module
    if method.public:
        is_allowed = "crate" not in method.attributes or asker.family is home.family
    elif is_inside(asker, home) or "offered" in method.attributes:
        is_allowed = True
    else:
        is_sibling = home.parent is None and asker.family is home.family
        is_allowed = is_sibling and not any(each.public for each in impl.methods.values())
    if not is_allowed:
        _refuse(checker, f"`{method.qualified_name}`", home, span, method.span, method.public)


def check_field(checker: Checker, adt: Adt, name: str, span: Span) -> None:
    field, asker = adt.marked_fields.get(name), checker.function.module
    if field is None or in_library(adt.module) or is_inside(asker, adt.module):
        return
    if not field.public or (field.is_restricted and asker.family is not adt.module.family):
        what = f"field `{name}` of `{adt.name}`"
        _refuse(checker, what, adt.module, span, field.name.span, field.public)


def _refuse(
    checker: Checker, what: str, home: Module, span: Span, declared: Span, is_restricted: bool
) -> None:
    reach = "its own package" if is_restricted else f"module `{home.name}`"
    label, help = (declared, "declared here"), "declare it `pub`"
    message = f"{what} is private to {reach}"
    checker.report.error(Code.SYMBOL_NOT_IN_MODULE, span, message, label, help=help)
