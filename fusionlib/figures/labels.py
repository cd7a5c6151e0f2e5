"""Region names, made short enough for a figure and still readable."""

import re

from fusionlib.figures.theme import shorten

# In order of how little is lost.
_ABBREVIATIONS = (
    (r"\b(l(?=eft\b)|r(?=ight\b))[a-z]+", r"\1"),
    (r" \(.*\)|,| (division|part|pars)\b", ""),
    (r" (gyrus|cortex)\b", ""),
    (r"\b(sup(?=erior)|inf(?=erior)|ant(?=erior)|post(?=erior)|mid(?=dle)|lat(?=eral))[a-z]+\b", r"\1."),
)
_FEWEST_LETTERS = 4


def region_label(name: str, length: int = 20) -> str:
    """Escaped. "Left Superior Temporal Gyrus, anterior division" becomes "L Sup. Temporal ant."."""
    for pattern, short in _ABBREVIATIONS:
        if len(name) > length:
            name = re.sub(pattern, short, name, flags=re.IGNORECASE)
    words = name.split(" ")
    longest_first = sorted(range(len(words)), key=lambda index: -len(words[index]))
    for index in longest_first:
        excess, word = len(" ".join(words)) - length, words[index]
        if excess > 0 and len(words) > 1 and word.isalpha() and len(word) > _FEWEST_LETTERS + 1:
            words[index] = word[: max(len(word) - excess - 1, _FEWEST_LETTERS)] + "."
    return shorten(" ".join(words), length)
