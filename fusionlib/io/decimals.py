"""A compiled parser for plain rows of decimals. Unlike NumPy's, it lets other threads run."""

import numpy as np
from numpy.typing import NDArray

from fusionlib.compiling import compiled

POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(64)])
TAB, NEWLINE, RETURN, SPACE, PLUS, MINUS, POINT, ZERO, NINE, UPPER_E, LOWER_E = b"\t\n\r +-.09Ee"


def parse_decimals(text: bytes, start: int, separator: str) -> NDArray[np.float64] | None:
    """The rows from byte `start` on, or None unless they are equally long and hold only plain numbers.

    Numbers of up to 15 digits are read exactly, and longer ones to within two units in the last place.
    """
    if not text.endswith(b"\n"):
        text += b"\n"
    first = text[start : text.index(b"\n", start)].replace(separator.encode(), b" ")
    if not (width := len(first.split())):
        return None
    values = _parse(np.frombuffer(text, np.uint8)[start:], ord(separator), width)
    return values.reshape(-1, width) if values.size else None


@compiled()
def _parse(text: NDArray[np.uint8], separator: int, width: int) -> NDArray[np.float64]:
    # The text ends with a newline, which stops every inner loop. Unsigned positions skip wraparound checks.
    one, failed = np.uint64(1), np.empty(0)
    n_lines = 0
    for byte in text:
        n_lines += byte == NEWLINE
    if n_lines * width > len(text):
        return failed
    values = np.empty(n_lines * width)
    at, count, in_row = np.uint64(0), 0, 0
    while at < len(text):
        while text[at] == SPACE or text[at] == RETURN:
            at += one
        if text[at] == NEWLINE:
            if in_row != 0 and in_row != width:
                return failed
            at, in_row = at + one, 0
            continue
        sign = 1.0 - 2.0 * (text[at] == MINUS)
        at += np.uint64((text[at] == MINUS) | (text[at] == PLUS))
        begin, digits, power = at, 0, 0
        while ZERO <= text[at] <= NINE and digits < 10**17:
            digits, at = 10 * digits + (text[at] - ZERO), at + one
        if text[at] == POINT:
            begin, at = begin + one, at + one
            while ZERO <= text[at] <= NINE:
                if digits < 10**17:
                    digits, power = 10 * digits + (text[at] - ZERO), power - 1
                at += one
        if at == begin or in_row == width:
            return failed
        if text[at] == LOWER_E or text[at] == UPPER_E:
            at += one
            direction = -1 if text[at] == MINUS else 1
            at += np.uint64((text[at] == MINUS) | (text[at] == PLUS))
            begin, exponent = at, 0
            while ZERO <= text[at] <= NINE and exponent < 1000:
                exponent, at = 10 * exponent + (text[at] - ZERO), at + one
            if at == begin:
                return failed
            power += direction * exponent
        if abs(power) >= len(POWERS_OF_TEN):
            return failed
        values[count] = sign * (
            digits / POWERS_OF_TEN[-power] if power < 0 else digits * POWERS_OF_TEN[power]
        )
        count, in_row = count + 1, in_row + 1
        if text[at] == separator:
            at += one
        elif text[at] != NEWLINE and text[at] != RETURN:
            return failed
    return values[:count]
