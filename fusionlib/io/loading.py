"""Files to a Cohort: read the scans, join the participants, then apply the groups and the atlas."""

from collections import Counter
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.quality import atlas_order_note, dead_region_note, find_copies
from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError, Question
from fusionlib.io.atlases import accepted_sizes, bundled, load_atlas, match_atlas, order_by_name
from fusionlib.io.cells import to_numbers
from fusionlib.io.files import inside
from fusionlib.io.groups import (
    SMALLEST_GROUP,
    choose_groups,
    choose_label,
    find_covariates,
    groups_of,
    passes,
)
from fusionlib.io.naming import Entry, likeness
from fusionlib.io.options import LoadOptions
from fusionlib.io.participants import Roster, make_roster
from fusionlib.io.reading import Progress
from fusionlib.io.scans import Scans, read_scans
from fusionlib.io.tables import distinct, find_column
from fusionlib.wording import pluralise, short_list

LONGEST_TR = 30


def load_cohort(
    data: Any,
    participants: Any = None,
    label: str | None = None,
    positive: Any = None,
    negative: Any = None,
    atlas: Any = None,
    tr: float | None = None,
    pattern: str | None = None,
    *,
    labelled: bool = True,
    like: Regions | None = None,
    progress: Progress | None = None,
    **answers: Any,
) -> Cohort:
    """Read region series or connectivity matrices, with their groups.

    Parameters
    ----------
    data : a folder, a zip, one file, or a list of these.
    participants : a table or design matrix. By default, one inside `data` is used.
    label : the column that holds the groups, or "folder".
    positive, negative : the patient group and, if there are three or more, the control group.
    atlas : the name of a bundled atlas, or the path of a region table, .node file or label image.
    tr : seconds between volumes. By default, from a participants column or a BIDS sidecar.
    pattern : which files to read, such as "*_aal.csv".
    labelled : False for new subjects, which need no groups.
    like : the regions of the model that new subjects are for. They settle the orientation, and are
        adopted unless the files have another number of regions or name other ones.
    progress : called with the number of files read and the number in all.
    answers : any other field of `LoadOptions`.

    Raises
    ------
    Question : the files are ambiguous. It names the argument that answers it, and the choices.
    InputError : anything else that the user can put right.
    """
    options = LoadOptions(
        participants=participants,
        label=label,
        positive=positive,
        negative=negative,
        atlas=atlas,
        tr=tr,
        pattern=pattern,
        **answers,
    )
    scans = read_scans(data, options, like, progress)
    return build_cohort(scans, make_roster(scans, options, labelled), options, labelled=labelled, like=like)


def build_cohort(
    scans: Scans, roster: Roster, options: LoadOptions, *, labelled: bool = True, like: Regions | None = None
) -> Cohort:
    """The second half of loading, which reads no scan and so is quick to repeat with other options."""
    notes = [*scans.cohort.notes, *roster.notes]
    cohort = _with_regions(scans, options, like, notes)
    covariates, covariate_notes = find_covariates(roster.table)
    cohort = replace(cohort, covariates=covariates)
    if roster.by_position and roster.id_column and scans.entries[0].position:
        persons = np.where(
            roster.table[roster.id_column] != "", roster.table[roster.id_column], cohort.persons
        )
        cohort = replace(cohort, persons=persons.astype(str), subjects=np.array(distinct(persons)))

    kept, groups = np.ones(cohort.n_subjects, bool), np.full(cohort.n_subjects, "")
    if labelled:
        column = choose_label(roster, options)
        groups = groups_of(roster, column)
        positive, negative = choose_groups(groups, column, options)
        labels = (groups == positive).astype(np.int64) - (groups == negative)
        names = options.positive_name or positive, options.negative_name or negative
        if names[0] == names[1]:
            raise InputError(f"The two groups need different names; both are {names[0]}.")
        cohort = replace(cohort, labels=labels, positive=names[0], negative=names[1])
        notes.append(f"The groups come from {column}: {positive} for patients, {negative} for controls.")
        if not (kept := np.isin(groups, (positive, negative, ""))).all():
            notes.append(f"Left out, as other groups: {_by_group(groups[~kept])}.")
        if roster.file is None or roster.by_position:  # otherwise the table's IDs tell people apart
            cohort = _with_namesakes_settled(cohort, scans.entries, options.namesakes, notes)
    for rule in options.keep:
        failed = kept & ~passes(roster.table, rule)
        notes.append(f"The filter {rule} left out {_by_group(groups[failed]) or 'nobody'}.")
        kept &= ~failed
    if not kept.any():
        raise InputError(f"No subject passes {short_list(options.keep)}. Loosen the filters.")
    tr = _tr(scans, roster.table, options.tr, kept, notes)
    cohort = _with_copies_joined(cohort if kept.all() else cohort.take(kept), notes)
    if labelled:
        _check_group_sizes(cohort)
        if unlabelled := int((cohort.labels == 0).sum()):
            notes.append(f"{pluralise(unlabelled, 'subject')} without a label: kept as unlabelled.")
    notes += covariate_notes + dead_region_note(cohort) + atlas_order_note(cohort)
    source = {**scans.cohort.source, **options.given(), **({} if labelled else {"labelled": False})}
    return replace(cohort, tr=tr, notes=tuple(notes), source=source)


def _with_regions(scans: Scans, options: LoadOptions, like: Regions | None, notes: list[str]) -> Cohort:
    cohort = scans.cohort
    if options.atlas is not None:
        atlas = load_atlas(inside(scans.files, options.atlas))
    elif like is not None and cohort.n_regions in accepted_sizes(like):
        atlas = load_atlas(like.atlas) if bundled(like.atlas) else like
        # Codes such as 2001 cannot contradict a model that knows its regions by name alone.
        codes = bool(atlas.atlas) and atlas.codes is None and np.char.isdigit(cohort.regions.names).all()
        if scans.named and not codes and order_by_name(cohort.regions.names, atlas) is None:
            return cohort
    else:
        return cohort
    order, note = match_atlas(cohort.regions, scans.named, atlas)
    notes += [note] * bool(atlas.atlas)
    if atlas.coordinates is None and cohort.regions.coordinates is not None:
        atlas = replace(atlas, coordinates=cohort.regions.coordinates[order])
    if np.array_equal(order, np.arange(cohort.n_regions)):
        return replace(cohort, regions=atlas)
    return replace(
        cohort,
        regions=atlas,
        correlations=cohort.correlations.take(order, axis=1).take(order, axis=2),
        series=cohort.series and tuple(scan.take(order, axis=1) for scan in cohort.series),
    )


def _tr(
    scans: Scans, table: pd.DataFrame, given: float | None, kept: NDArray[np.bool_], notes: list[str]
) -> NDArray[np.float64] | None:
    seconds = np.array(scans.tr)
    if given is not None:
        if not (isinstance(given, Real) and 0 < given < LONGEST_TR):
            raise InputError(f"TR is in seconds, a number above 0 and below {LONGEST_TR}; got {given!r}.")
        return np.full(kept.sum(), float(given))
    if column := find_column(table, "(tr|repetitiontime)(s|sec|seconds|ms)?"):
        listed = to_numbers(table[column].tolist())[0]
        listed = np.where(listed >= 100, listed / 1000, listed)  # milliseconds
        seconds = np.where(listed > 0, listed, seconds)
    seconds = seconds[kept]
    if (known := (seconds > 0) & (seconds < LONGEST_TR)).all():
        notes.append(
            f"TR is {short_list(f'{value:g}' for value in np.unique(seconds))} s, as the files give it."
        )
        return seconds
    if known.any():
        notes.append(
            f"TR is not used, as it is missing for {short_list(scans.cohort.subjects[kept][~known])}."
        )
    return None


def _with_namesakes_settled(
    cohort: Cohort, entries: list[Entry], answer: str | None, notes: list[str]
) -> Cohort:
    """SCZ/gsr/s01 and SCZ/nogsr/s01 are one person, and SCZ/Bonn/s01 and SCZ/Ulm/s01 are two."""
    persons = cohort.persons.copy()
    first: dict[tuple[str, ...], int] = {}
    for row, (entry, label) in enumerate(zip(entries, cohort.labels, strict=True)):
        if label and not entry.position:
            persons[row] = persons[first.setdefault((label, *likeness(entry)), row)]
    later = np.flatnonzero(persons != cohort.persons).tolist()
    # A few random IDs share their digits by chance, but not their whole names.
    twice = [row for row in later if entries[row].subject == persons[row].rpartition("/")[2]]
    if answer == "different" or not (twice or len(later) > len(first) / 5):
        return cohort
    row = (twice or later)[0]
    if answer is None:
        raise Question(
            f"{persons[row]} and {cohort.persons[row]} are in one group, with names alike. Are such scans "
            "of the same person? To read only one version of each, give a file pattern.",
            "namesakes",
            {"same": "one person, kept in one fold", "different": "different people"},
        )
    notes.append(
        f"Scans such as {persons[row]} and {cohort.persons[row]} are one person, and stay in one fold."
    )
    return replace(cohort, persons=persons)


def _with_copies_joined(cohort: Cohort, notes: list[str]) -> Cohort:
    """A scan under two names is one person: it must not be in both the training and the test fold."""
    persons, labels = cohort.persons.copy(), cohort.labels.copy()
    if copies := find_copies(cohort):
        for original, copy in copies:
            persons[persons == persons[copy]] = persons[original]
        pairs = short_list(
            f"{cohort.subjects[copy]} = {cohort.subjects[original]}" for original, copy in copies
        )
        notes.append(f"Duplicate scans, which count as one person and stay in one fold: {pairs}.")
    torn = np.isin(persons, np.intersect1d(persons[labels > 0], persons[labels < 0]))
    if torn.any():
        labels[torn] = 0
        notes.append(
            f"One person is in both groups, and so is left unlabelled: {short_list(cohort.subjects[torn])}."
        )
    return replace(cohort, persons=persons, labels=labels)


def _check_group_sizes(cohort: Cohort) -> None:
    for name, label in ((cohort.positive, 1), (cohort.negative, -1)):
        if (size := len(set(cohort.persons[cohort.labels == label]))) < SMALLEST_GROUP:
            raise InputError(
                f"The group {name} has {pluralise(size, 'distinct subject')}, too small to cross-validate. "
                f"Each group needs at least {SMALLEST_GROUP}: add subjects, or loosen any filter."
            )


def _by_group(groups: NDArray[np.str_]) -> str:
    return short_list(
        (
            f"{count} of group {name}" if name else f"{count} unlabelled"
            for name, count in Counter(groups).items()
        ),
        10,
    )
