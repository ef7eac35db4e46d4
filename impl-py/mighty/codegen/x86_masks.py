"""Keeps LLVM 22 from a wrong choice of instructions on x86-64.

It makes `x & 0xFFFF0000 | half` one write to the register's low 16 bits, and likewise for a byte.
It then takes bits 32 to 63 to be zero, as they would be after any other 32-bit operation, and so
widens the result wrongly. Filling a struct that has padding gives the same pattern.
"""

import itertools
import re

# No line of a string constant starts like this.
_MASKING = re.compile(
    r"^  (%.*) = (and (i32|i64) .*, (?:-256|-65536|4294967040|4294901760)(?:, !.*)?)$", re.MULTILINE
)


def with_masks_hidden(text: str) -> str | None:
    """Each masked value passes through empty assembly. None if the module has no such value."""
    numbers = itertools.count()

    def hidden(masking: re.Match[str]) -> str:
        result, operation, kind = masking.groups()
        masked = f"%hidden.mask.{next(numbers)}"
        return f'  {masked} = {operation}\n  {result} = call {kind} asm "", "=r,0"({kind} {masked})'

    rewritten, count = _MASKING.subn(hidden, text)
    return rewritten if count else None
