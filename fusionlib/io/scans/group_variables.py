"""Variables that each hold one group, such as FC_PAT and FC_HC."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fusionlib.io.formats.record import Variables
from fusionlib.io.options import listed

WORD = re.compile(r"[^\W_]+")
# Where one word ends and the next begins, as in fcPAT and FCpat.
CASE_CHANGE = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[a-z]{2})"
CONTROLS = re.compile(
    r"(hc|nc|cn|hv|td|tdc|con|ctl|ctrl|(healthy_?|normal_?)?control|healthy|normal)s?", re.I
)
PATIENTS = re.compile(
    r"(pat|pt|patient|case|sz|scz|schizophrenia|asd|autism|adhd|ad|mci|ftd|pd|mdd|bd|ocd|ptsd|ms|tle)s?", re.I
)


def group_sets(stacks: Sequence[str]) -> list[list[str]]:
    """The stacks that could be one measure of several groups, as PAT_ts and CON_ts beside PAT_fc and CON_fc."""
    sharing = defaultdict(list)
    for key in stacks:
        if len(words := WORD.findall(key)) > 1:
            sharing["first", words[0]].append(key)
            sharing["last", words[-1]].append(key)
    sets = [keys for keys in sharing.values() if 1 < len(keys) < len(stacks)]
    return [*sets, list(stacks)] if len(stacks) > 1 else []


def sure_groups(sets: Sequence[list[str]], positive: Any) -> list[str]:
    """The variables that can only be the groups, or none.

    Two stacks could as well be two measures or conditions of the same people, until the user or their
    names call one of them the patients.
    """
    named = [keys for keys in sets if _are_among(positive, keys) or _are_among(positive, group_names(keys))]
    if len(named) == 1:
        return named[0]
    return sets[0] if len(sets) == 1 and _are_named_as_groups(sets[0]) else []


def split_groups(keys: list[str], variables: Variables, positive: Any) -> dict[str, tuple[str, Variables]]:
    """For each group, by the name that the user knows it by: its variable, and the others that describe it."""
    groups = group_names(keys)
    titles = keys if _are_among(positive, keys) else groups
    return {
        title: (key, _about_group(variables, group, groups))
        for title, key, group in zip(titles, keys, groups, strict=True)
    }


def group_names(keys: list[str]) -> list[str]:
    """The variables' names without the words that all of them have."""
    words, joint = [WORD.findall(key) for key in keys], "_"
    if all(len(own) == 1 for own in words):
        words, joint = [re.split(CASE_CHANGE, key) for key in keys], ""
    shared = set.intersection(*map(set, words))
    names = [joint.join(word for word in own if word not in shared) for own in words]
    return names if all(names) and len(set(names)) == len(names) else keys


def _are_among(answer: Any, names: Sequence[str]) -> bool:
    wanted = {name.casefold() for name in listed(answer, names)}
    return bool(wanted) and wanted <= {name.casefold() for name in names}


def _are_named_as_groups(keys: list[str]) -> bool:
    """Controls beside patients. Beside any other word, "control" may be a condition, and CON a network."""
    others = [name for name in group_names(keys) if not CONTROLS.fullmatch(name)]
    return len(others) == len(keys) - 1 and all(map(PATIENTS.fullmatch, others))


def _about_group(variables: Variables, group: str, groups: list[str]) -> Variables:
    """One group's variables, such as PAT.age or age_PAT, without its name; and the names of the regions."""

    def without(name: str, key: str) -> str:
        return re.sub(rf"((?<![^\W_])|{CASE_CHANGE}){re.escape(name)}((?![^\W_])|{CASE_CHANGE})", "", key)

    own = {
        without(group, key).replace("..", ".").strip("._"): value
        for key, value in variables.items()
        if without(group, key) != key
    }
    shared = {
        key: value
        for key, value in variables.items()
        if re.search("(?i)roi|region|node|parcel", key) and all(without(name, key) == key for name in groups)
    }
    return shared | own
