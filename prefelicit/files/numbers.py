"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, −3, $4 and 15%."""

import pyarrow as pa
import pyarrow.compute as pc

from prefelicit.tables import vocabulary

MARKS = (".", ",")
GAP_WORDS = pa.array(vocabulary.GAP_WORDS)
EXACT_DIGITS = 15  # a float holds whole numbers up to this length
_CURRENCY = "[$€£¥₹]"
_GROUPERS = " '’\u00a0\u202f\u2009"
_UNITS = (
    "s|secs?|seconds?|ms|mins?|minutes?|h|hrs?|hours?|days?|years?|m|km|cm|mm|mi|miles?|ft|km/h|"
    "mph|g|kg|lbs?|l|ml|kwh|pts?|points?|eur|euros?|usd|gbp|chf|kr|cents?"
)
# What is meant as a number, whether or not it can be read as one.
_QUANTITY = (
    rf"(?i)^(?:(?:eur|usd|gbp|chf) ?)?[-+(]?{_CURRENCY}?\d+(?:[.,{_GROUPERS}]\d{{3}})*(?:[.,]\d+)?"
    rf"(?:[-)%]|\s?(?:{_UNITS})\.?|\s?{_CURRENCY})?$|^-?\d+[.,]\d+\s\pL+$"
)


def _spelling(decimal: str) -> str:
    other = "," if decimal == "." else "."
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUPERS}]\d{{3}})+"
    unsigned = rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    return rf"(?i)^[-+]?(?:{unsigned}|inf|infinity)$"


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    """Return where `texts` hold `pattern`."""
    return pc.match_substring_regex(texts, pattern)


class Numerals:
    """The distinct texts of one column, and how each can be read as a number.

    >>> numerals = Numerals(pa.array(["1.234,5", "7", "free"]))
    >>> numerals.readable[","].to_pylist(), numerals.shown()
    ([True, True, False], {','})
    """

    def __init__(self, texts: pa.Array) -> None:
        self.divisor = 1
        if not pc.all(pc.string_is_ascii(texts)).as_py():
            texts = pc.replace_substring_regex(texts, r"\p{No}", "?")  # or 2² would become 22
            texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), "^[−–]", "-")
        if len(texts) and pc.all(pc.ends_with(texts, "%")).as_py():
            texts, self.divisor = pc.utf8_rtrim(texts, "% "), 100
        for symbol in _CURRENCY[1:-1]:
            # A symbol is dropped only if every cell has it: two currencies would need a rate.
            if (
                symbol in str(texts[:1].to_pylist())
                and pc.all(matches(texts, f"[{symbol}]")).as_py()
            ):
                texts = pc.replace_substring_regex(texts, f" ?[{symbol}] ?", "")
        self.texts = texts
        self.readable = {mark: matches(texts, _spelling(mark)) for mark in MARKS}
        self.numeric = pc.or_(*self.readable.values())

    def quantities(self) -> pa.Array:
        """Where a text is meant as a number, even if a unit or a bracket is in the way."""
        if pc.all(self.numeric).as_py():
            return self.numeric
        return pc.or_(self.numeric, matches(self.texts, _QUANTITY))

    def only(self, mark: str) -> pa.Array:
        """Where a text is a number only if `mark` is the decimal mark."""
        return pc.and_not(self.readable[mark], self.readable["," if mark == "." else "."])

    def shown(self) -> set[str]:
        """The decimal marks that some text proves."""
        return {mark for mark in MARKS if pc.any(self.only(mark)).as_py()}

    def grouped(self) -> set[str]:
        """The marks that some text proves to stand between thousands."""
        proofs = {
            other: pc.match_substring(self.texts.filter(self.only(mark)), other)
            for mark, other in (MARKS, MARKS[::-1])
        }
        return {mark for mark, proof in proofs.items() if pc.any(proof).as_py()}

    def doubtful(self, mark: str) -> pa.Array:
        """Where `mark` may be a decimal mark or stand between thousands, as in 1,234."""
        return pc.and_(pc.and_(*self.readable.values()), pc.match_substring(self.texts, mark))

    def values(self, mark: str) -> pa.Array:
        """Read every text, with `mark` as the decimal mark."""
        texts = self.texts
        if pc.any(matches(texts, f"[^-0-9{mark}]")).as_py():
            other = "," if mark == "." else "."
            texts = pc.replace_substring_regex(texts, f"^[+]|[{other}{_GROUPERS}]", "")
        numbers = cast_numbers(pc.replace_substring(texts, ",", ".") if mark == "," else texts)
        assert numbers is not None
        return numbers if self.divisor == 1 else pc.divide(numbers.cast(pa.float64()), 100.0)


def cast_numbers(texts: pa.Array) -> pa.Array | None:
    """Return plainly written numbers as int64 or float64, or None if any text is something else."""
    for kind in (pa.int64(), pa.float64()):
        try:
            # A failing cast is slow on a long column, so try a few cells first.
            texts[:100].cast(kind)
            return texts.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None
