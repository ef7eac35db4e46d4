"""The calls that led to a trap on the JIT, found from return addresses.

Running code keeps no record of its calls, and is compiled with no debug information. After a trap
the module is compiled again with that information, which says what was inlined at each address.
"""

import ctypes
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mighty.codegen import machine
from mighty.codegen.writer import CALL_MARK
from mighty.runtime.traps import Call, listed_calls
from mighty.sir import nodes as sir
from mighty.sir.faults import MAX_CALL_DEPTH

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile

_SECTION = ".ltext"
# A merged call would have no one site, and a tail call would leave no return address.
_TRACEABLE = f'uwtable nomerge "disable-tail-calls"="true" section "{_SECTION}"'
_HEADING = re.compile(r"^(define .*) \{$", re.MULTILINE)
_CALL = re.compile(r"\s*(%\S+ = )?call ")
_UNIT = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "marks", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 2, !"Dwarf Version", i32 4}
!4 = !DISubroutineType(types: !{})
"""
_FIRST_SCOPE = 5


def traceable(text: str) -> str:
    return _HEADING.sub(rf"\1 {_TRACEABLE} {{", text)


def describe(program: sir.Program, text: str, running: bytes, main_address: int) -> str:
    """For the calling thread. `running` is the object file that `text` was compiled to."""
    from elftools.elf.elffile import ELFFile

    addresses = (ctypes.c_size_t * MAX_CALL_DEPTH)()
    depth = ctypes.CDLL(None).backtrace(addresses, len(addresses))
    located, marks = _with_locations(text)
    target = machine.host_machine()
    compiled = target.emit_object(machine.optimised(located, target))
    # The unwinding tables are hidden from pyelftools, which cannot relocate them.
    twin = ELFFile(io.BytesIO(compiled.replace(b".eh_frame\0", b".unwanted\0")))
    if _code(twin) != _code(ELFFile(io.BytesIO(running))):
        return "  (the calls that led here were not found; `--backend interp` lists them)\n"
    symbols: Any = twin.get_section_by_name(".symtab")
    start = main_address - symbols.get_symbol_by_name("main")[0]["st_value"]
    # A return address is that of what follows the call.
    offsets = [address - start - 1 for address in addresses[:depth]]
    lines = _lines_at(twin, set(offsets))
    marked = (marks[line] for offset in offsets for line in lines[offset] if line)
    calls = list(_calls(program, marked))
    return listed_calls(calls, program.sources, is_whole=depth < len(addresses))


def _code(file: "ELFFile") -> bytes:
    section = file.get_section_by_name(_SECTION)
    assert section
    return section.data()


def _with_locations(text: str) -> tuple[str, list[str]]:
    """The line of a call is the index of its mark. The library's calls have none, and line 0."""
    marks, scopes = [""], list[str]()
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if _HEADING.match(line):
            scope = f"!{_FIRST_SCOPE + len(scopes)}"
            scopes.append(
                f'{scope} = distinct !DISubprogram(name: "f", file: !1, type: !4, unit: !0, '
                "spFlags: DISPFlagDefinition)"
            )
            lines[index] = f"{line[:-1]}!dbg {scope} {{"
        elif _CALL.match(line):
            number = 0
            if lines[index - 1].startswith(CALL_MARK):
                number = len(marks)
                marks.append(lines[index - 1].removeprefix(CALL_MARK))
            lines[index] += f", !dbg !DILocation(line: {number}, scope: {scope})"
    return "\n".join([*lines, _UNIT, *scopes]), marks


def _lines_at(file: "ELFFile", offsets: set[int]) -> dict[int, list[int]]:
    """For each offset in the code: its own line, then that of each call that it was inlined at."""
    dwarf: Any = file.get_dwarf_info()
    [unit] = dwarf.iter_CUs()
    found: dict[int, list[int]] = {offset: [] for offset in offsets}
    for entry in unit.iter_DIEs():
        if entry.tag == "DW_TAG_inlined_subroutine":
            for low, high in _ranges(dwarf, unit, entry.attributes):
                for offset in offsets:
                    if low <= offset < high:
                        found[offset].insert(0, entry.attributes["DW_AT_call_line"].value)
    rows = [each.state for each in dwarf.line_program_for_CU(unit).get_entries() if each.state]
    for row, following in itertools.pairwise(rows):
        for offset in offsets:
            if row.address <= offset < following.address and not row.end_sequence:
                found[offset].insert(0, row.line)
    return found


def _ranges(dwarf: Any, unit: Any, attributes: dict[str, Any]) -> list[tuple[int, int]]:
    if "DW_AT_ranges" not in attributes:
        low = attributes["DW_AT_low_pc"].value
        return [(low, low + attributes["DW_AT_high_pc"].value)]
    base = unit.get_top_DIE().attributes["DW_AT_low_pc"].value
    listed = dwarf.range_lists().get_range_list_at_offset(attributes["DW_AT_ranges"].value, unit)
    return [(base + each.begin_offset, base + each.end_offset) for each in listed]


def _calls(program: sir.Program, marks: Iterable[str]) -> Iterator[Call]:
    """Without the generated ways in, and with a function that was cut into pieces shown once."""
    is_in_piece = False
    for mark in marks:
        number, site = map(int, mark.split())
        function = program.functions[number]
        is_way_in = function.fixed and site == function.span
        if not (is_in_piece or is_way_in):
            yield function.name.rpartition(".")[0] if function.is_piece else function.name, site
        is_in_piece = function.is_piece
