"""128-bit division, for which LLVM would call a support library that is not always there."""

from mighty.codegen.writer import Writer

# Long division, one bit of the quotient at a time, starting from the highest that can be set.
_ROUTINES = """
define internal {i128, i128} @divide.unsigned(i128 %left, i128 %right) noinline nounwind {
start:
  %either = or i128 %left, %right
  %is.narrow = icmp ult i128 %either, 18446744073709551616
  br i1 %is.narrow, label %narrow, label %wide
narrow:
  %left.64 = trunc i128 %left to i64
  %right.64 = trunc i128 %right to i64
  %quotient.64 = udiv i64 %left.64, %right.64
  %rest.64 = urem i64 %left.64, %right.64
  %short.quotient = zext i64 %quotient.64 to i128
  %short.rest = zext i64 %rest.64 to i128
  br label %done
wide:
  %is.less = icmp ult i128 %left, %right
  br i1 %is.less, label %done, label %align
align:
  %left.zeros = call i128 @llvm.ctlz.i128(i128 %left, i1 true)
  %right.zeros = call i128 @llvm.ctlz.i128(i128 %right, i1 true)
  %gap = sub i128 %right.zeros, %left.zeros
  %steps = trunc i128 %gap to i32
  %aligned = shl i128 %right, %gap
  br label %step
step:
  %count = phi i32 [%steps, %align], [%next.count, %step]
  %divisor = phi i128 [%aligned, %align], [%next.divisor, %step]
  %rest = phi i128 [%left, %align], [%next.rest, %step]
  %quotient = phi i128 [0, %align], [%next.quotient, %step]
  %fits = icmp uge i128 %rest, %divisor
  %taken = select i1 %fits, i128 %divisor, i128 0
  %next.rest = sub i128 %rest, %taken
  %bit = zext i1 %fits to i128
  %doubled = shl i128 %quotient, 1
  %next.quotient = or i128 %doubled, %bit
  %next.divisor = lshr i128 %divisor, 1
  %next.count = sub i32 %count, 1
  %is.last = icmp eq i32 %count, 0
  br i1 %is.last, label %done, label %step
done:
  %whole = phi i128 [%short.quotient, %narrow], [0, %wide], [%next.quotient, %step]
  %over = phi i128 [%short.rest, %narrow], [%left, %wide], [%next.rest, %step]
  %half = insertvalue {i128, i128} poison, i128 %whole, 0
  %both = insertvalue {i128, i128} %half, i128 %over, 1
  ret {i128, i128} %both
}
"""


def divide(writer: Writer, left: str, right: str, *, is_signed: bool, wants_rest: bool) -> str:
    """The divisor is not zero, and the quotient fits."""
    emit = writer.emit
    writer.module.declarations["@divide.unsigned"] = _ROUTINES
    writer.module.declare("@llvm.ctlz.i128", "i128", ["i128", "i1"])

    def negated_with(sign: str, value: str) -> str:
        if not is_signed:
            return value
        is_negative, negated = emit(f"icmp slt i128 {sign}, 0"), emit(f"sub i128 0, {value}")
        return emit(f"select i1 {is_negative}, i128 {negated}, i128 {value}")

    sizes = [f"i128 {negated_with(each, each)}" for each in (left, right)]
    both = writer.call("{i128, i128}", "@divide.unsigned", sizes)
    size = emit(f"extractvalue {{i128, i128}} {both}, {int(wants_rest)}")
    return negated_with(left if wants_rest else emit(f"xor i128 {left}, {right}"), size)
