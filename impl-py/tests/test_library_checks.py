"""A library function is checked only when a program reaches it, so this reaches them all."""

import sys

from mighty.analysis import borrows
from mighty.diagnostics.render import render
from mighty.std.loader import load_library
from mighty.typeck.package import library_body


def test_every_library_function_passes_type_and_borrow_checks():
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
    library = load_library.__wrapped__()  # a copy of its own, since checking changes it
    library.add_platforms()
    report = library.report
    bodies = [function for function in library.functions if function.syntax.body is not None]
    faults = []
    for function in bodies:
        try:
            library_body(function)
            borrows.check_function(function)
        except AssertionError:
            if not report.diagnostics:
                raise
        faults += [render(each, report.sources) for each in report.diagnostics]
        report.diagnostics.clear()
    assert len(bodies) > 400
    assert not faults, "".join(faults)
