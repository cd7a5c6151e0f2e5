"""Region names, made short enough for a figure and still readable."""

import html
import re

from fusionlib.array_types import Indices
from fusionlib.atlases.naming import APPROXIMATE, describe_regions
from fusionlib.cohort.regions import Regions
from fusionlib.figures.theme import shorten, text_columns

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


def long_names(regions: Regions) -> list[str]:
    """Each region's full name. One that is approximate, or shared, follows the atlas's own."""
    full_names = describe_regions(regions)["full_name"]
    is_vague = full_names.str.endswith(APPROXIMATE) | full_names.duplicated(keep=False)
    return [
        f"{name}: {full_name}" if vague and name != full_name else full_name
        for name, full_name, vague in zip(regions.names.tolist(), full_names, is_vague, strict=True)
    ]


def short_names(regions: Regions, shown: Indices, *, spelled_out: bool) -> list[str]:
    """Escaped labels that tell these regions apart: their full names if asked for and known, or the atlas's."""
    choices = [regions.names[shown].tolist()]
    full_names = describe_regions(regions)["full_name"].iloc[shown]
    if spelled_out and not full_names.str.endswith(APPROXIMATE).any():
        choices.insert(0, [_initial_for_side(name) for name in full_names])
    for names in choices:
        labels = [region_label(name, 30 if spelled_out else 22) for name in names]
        if len(set(labels)) == len(labels):
            return labels
    return [shorten(name, 60) for name in choices[-1]]


def text_width(label: str, size: float) -> float:
    """About how many pixels an escaped label takes in a sans-serif font of this size."""
    text = html.unescape(label)
    narrow, capitals = sum(letter in "ijltfI.,: " for letter in text), sum(map(str.isupper, text))
    return size * (0.565 * text_columns(text) - 0.27 * narrow + 0.16 * capitals)


def _initial_for_side(name: str) -> str:
    return re.sub(r"^(L(?=eft )|R(?=ight ))[a-z]+", r"\1", name)
