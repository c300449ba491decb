"""Punycode (RFC 3492) encoding.

Python's own codec passes over the whole label once for each distinct character, which takes
minutes on a label near the size limit. This one counts with a sorted list instead.
"""

from bisect import bisect_left

_DIGITS = "abcdefghijklmnopqrstuvwxyz0123456789"
_BASE, _T_MIN, _T_MAX, _SKEW, _DAMP = 36, 1, 26, 38, 700
_INITIAL_BIAS, _INITIAL_CODE = 72, 128


def ascii_host(host: str) -> str:
    """Encode each label that is not ASCII, with no mapping or case folding first."""
    return ".".join(part if part.isascii() else "xn--" + encode(part) for part in host.split("."))


def encode(label: str) -> str:
    placed = [position for position, char in enumerate(label) if char.isascii()]
    output = [label[position] for position in placed] + ["-"] * bool(placed)
    insertions = sorted((ord(c), position) for position, c in enumerate(label) if not c.isascii())

    last_code, next_index, bias, damp = _INITIAL_CODE, 0, _INITIAL_BIAS, _DAMP
    for code, position in insertions:
        index = bisect_left(placed, position)
        placed.insert(index, position)
        delta = (code - last_code) * len(placed) + index - next_index
        output.append(_variable_length_integer(delta, bias))
        bias = _adapt(delta // damp, len(placed))
        last_code, next_index, damp = code, index + 1, 2
    return "".join(output)


def _variable_length_integer(number: int, bias: int) -> str:
    digits = ""
    while True:
        threshold = min(max(_BASE * (len(digits) + 1) - bias, _T_MIN), _T_MAX)
        if number < threshold:
            return digits + _DIGITS[number]
        number, remainder = divmod(number - threshold, _BASE - threshold)
        digits += _DIGITS[threshold + remainder]


def _adapt(delta: int, length: int) -> int:
    delta += delta // length
    bias = 0
    while delta > (_BASE - _T_MIN) * _T_MAX // 2:
        delta //= _BASE - _T_MIN
        bias += _BASE
    return bias + _BASE * delta // (delta + _SKEW)
