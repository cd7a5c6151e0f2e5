"""The second half of loading: the groups, filters and atlas applied to the networks that were read."""

from collections import Counter
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from fusionlib.array_types import FloatArray, Mask, Names
from fusionlib.atlases.bundled import accepted_sizes, bundled_key
from fusionlib.atlases.matching import match_atlas, order_by_name
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.quality import atlas_order_note, dead_region_note, find_copies
from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError, Question
from fusionlib.io.cells import to_numbers
from fusionlib.io.files import find_in_data
from fusionlib.io.options import LoadOptions
from fusionlib.io.participants.groups import (
    SMALLEST_GROUP,
    choose_groups,
    choose_label,
    find_covariates,
    groups_of,
    passes,
)
from fusionlib.io.participants.joining import SubjectTable
from fusionlib.io.records import ScanName
from fusionlib.io.regions.loading import load_atlas
from fusionlib.io.scans.naming import likeness
from fusionlib.io.scans.networks import UnlabelledCohort
from fusionlib.io.tables import find_column, make_unique
from fusionlib.wording import pluralise, short_list

LONGEST_TR = 30


def build_cohort(
    scans: UnlabelledCohort,
    participants: SubjectTable,
    options: LoadOptions,
    *,
    labelled: bool = True,
    like: Regions | None = None,
) -> Cohort:
    """This reads no scan, and so is quick to repeat with other options."""
    notes = [*scans.cohort.notes, *participants.notes]
    cohort = _with_regions(scans, options, like, notes)
    covariates, covariate_notes = find_covariates(participants.table)
    cohort = replace(cohort, covariates=covariates)
    if participants.by_position and participants.id_column and scans.scan_names[0].position:
        persons = np.where(
            participants.table[participants.id_column] != "",
            participants.table[participants.id_column],
            cohort.persons,
        )
        cohort = replace(cohort, persons=persons.astype(str), subjects=np.array(make_unique(persons)))

    kept, groups = np.ones(cohort.n_subjects, bool), np.full(cohort.n_subjects, "")
    if labelled:
        column = choose_label(participants, options)
        groups = groups_of(participants, column)
        positive, negative = choose_groups(groups, column, options)
        labels = (groups == positive).astype(np.int64) - (groups == negative)
        names = options.positive_name or positive, options.negative_name or negative
        if names[0] == names[1]:
            raise InputError(f"The two groups need different names; both are {names[0]}.")
        cohort = replace(cohort, labels=labels, positive=names[0], negative=names[1])
        notes.append(f"The groups come from {column}: {positive} for patients, {negative} for controls.")
        if not (kept := np.isin(groups, (positive, negative, ""))).all():
            notes.append(f"Left out, as other groups: {_by_group(groups[~kept])}.")
        if (
            participants.file is None or participants.by_position
        ):  # otherwise the table's IDs tell people apart
            cohort = _with_namesakes_settled(cohort, scans.scan_names, options.namesakes, notes)
    for rule in options.keep:
        failed = kept & ~passes(participants.table, rule)
        notes.append(f"The filter {rule} left out {_by_group(groups[failed]) or 'nobody'}.")
        kept &= ~failed
    if not kept.any():
        raise InputError(f"No subject passes {short_list(options.keep)}. Loosen the filters.")
    tr = _tr(scans, participants.table, options.tr, kept, notes)
    cohort = _with_copies_joined(cohort if kept.all() else cohort.take(kept), notes)
    if labelled:
        _check_group_sizes(cohort)
        if unlabelled := int((cohort.labels == 0).sum()):
            notes.append(f"{pluralise(unlabelled, 'subject')} without a label: kept as unlabelled.")
    notes += covariate_notes + dead_region_note(cohort) + atlas_order_note(cohort)
    source = {**scans.cohort.source, **options.given(), **({} if labelled else {"labelled": False})}
    return replace(cohort, tr=tr, notes=tuple(notes), source=source)


def _with_regions(
    scans: UnlabelledCohort, options: LoadOptions, like: Regions | None, notes: list[str]
) -> Cohort:
    cohort = scans.cohort
    if options.atlas is not None:
        atlas = load_atlas(find_in_data(scans.files, options.atlas))
    elif like is not None and cohort.n_regions in accepted_sizes(like):
        atlas = load_atlas(like.atlas) if bundled_key(like.atlas) else like
        # Codes such as 2001 cannot contradict a model that knows its regions by name alone.
        codes = bool(atlas.atlas) and atlas.codes is None and np.char.isdigit(cohort.regions.names).all()
        if scans.named and not codes and order_by_name(cohort.regions.names, atlas) is None:
            return cohort
    else:
        return cohort
    order, note = match_atlas(cohort.regions, scans.named, atlas)
    if atlas.atlas:
        notes.append(note)
    if atlas.coordinates is None and cohort.regions.coordinates is not None:
        atlas = replace(atlas, coordinates=cohort.regions.coordinates[order])
    return cohort.take_regions(order, atlas)


def _tr(
    scans: UnlabelledCohort, table: pd.DataFrame, given: float | None, kept: Mask, notes: list[str]
) -> FloatArray | None:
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
    cohort: Cohort, scan_names: list[ScanName], answer: str | None, notes: list[str]
) -> Cohort:
    """SCZ/gsr/s01 and SCZ/nogsr/s01 are one person, and SCZ/Bonn/s01 and SCZ/Ulm/s01 are two."""
    persons = cohort.persons.copy()
    first: dict[tuple[str, ...], int] = {}
    for row, (scan_name, label) in enumerate(zip(scan_names, cohort.labels, strict=True)):
        if label and not scan_name.position:
            persons[row] = persons[first.setdefault((label, *likeness(scan_name)), row)]
    later = np.flatnonzero(persons != cohort.persons).tolist()
    # A few random IDs share their digits by chance, but not their whole names.
    twice = [row for row in later if scan_names[row].subject == persons[row].rpartition("/")[2]]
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


def _by_group(groups: Names) -> str:
    return short_list(
        (
            f"{count} of group {name}" if name else f"{count} unlabelled"
            for name, count in Counter(groups).items()
        ),
        10,
    )
