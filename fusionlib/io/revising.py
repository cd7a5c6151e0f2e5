"""Other groups, filters, atlas or TR for a cohort whose files are not at hand, as in a saved study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fusionlib.atlases.matching import BY_NAME, order_by_name
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.regions import Regions
from fusionlib.io.building import (
    check_filtered_tr,
    finish_cohort,
    passing_filters,
    with_atlas,
    with_group_names,
    with_groups,
)
from fusionlib.io.log import LoadLog
from fusionlib.io.options import LoadOptions, check_tr
from fusionlib.io.participants.joining import SubjectTable
from fusionlib.io.regions.loading import load_atlas

PRESENT_GROUPS = "present groups"


def subject_table(cohort: Cohort) -> SubjectTable:
    """The cohort's columns as text, after one for its present groups."""
    columns = {PRESENT_GROUPS: np.where(cohort.labels != 0, cohort.group_names, "")}
    for name, values in (cohort.columns or cohort.covariates).items():
        if values.dtype.kind == "f":
            values = np.array(["" if np.isnan(value) else f"{value:.15g}" for value in values])
        columns.setdefault(name, values.astype(str))
    return SubjectTable(pd.DataFrame(columns, dtype=object), [PRESENT_GROUPS])


def revise_cohort(cohort: Cohort, options: LoadOptions, *, new_atlas: bool = False) -> Cohort:
    """The cohort with the options' groups, filters and TR, and with `new_atlas` their atlas too.

    Whoever was left out stays out. The result has no `source`, since no reading of the files gave it.
    """
    is_present = options.label in (None, PRESENT_GROUPS)
    same_groups = is_present and options.positive in (None, cohort.positive)
    outdated = {"subjects": True, "groups": not same_groups, "pooling": not is_present}
    atlas = load_atlas(options.atlas) if new_atlas and options.atlas is not None else None
    # An atlas that is matched to the last one's names rests on however those were matched.
    by_name = atlas is not None and order_by_name(cohort.regions.names, atlas) is not None
    outdated |= {"atlas": new_atlas and not by_name, "tr": options.tr is not None}
    log = LoadLog.of(cohort, without=[topic for topic, is_outdated in outdated.items() if is_outdated])

    if new_atlas:
        cohort = _with_other_atlas(cohort, atlas, by_name, options, log)
    if options.tr is not None:
        check_tr(options.tr)
        if cohort.tr is not None:
            check_filtered_tr(cohort, cohort.tr, options.tr, log)
        cohort = replace(cohort, tr=np.full(cohort.n_subjects, float(options.tr)))
    participants = subject_table(cohort)
    if same_groups:
        names = options.positive_name or cohort.positive, options.negative_name or cohort.negative
        cohort = with_group_names(cohort, *names)
        groups, kept = np.where(cohort.labels != 0, cohort.group_names, ""), np.ones(cohort.n_subjects, bool)
    else:
        cohort, groups, kept = with_groups(cohort, participants, options, log)
    kept = passing_filters(cohort, participants.table, groups, kept, options.keep, log)
    cohort = replace(cohort if kept.all() else cohort.take(kept), source={})
    return finish_cohort(cohort, log, labelled=True, keep_lengths=options.keep_lengths)


def _with_other_atlas(
    cohort: Cohort, atlas: Regions | None, by_name: bool, options: LoadOptions, log: LoadLog
) -> Cohort:
    """The last atlas's names go with it. Names that the files gave stay, and must fit the new one."""
    own = cohort.regions
    numbered = Regions.numbered(len(own))
    named = not own.atlas and not np.array_equal(own.names, numbered.names)
    if atlas is None:
        return replace(cohort, regions=own if named else numbered)
    # Columns that were matched to the last atlas by name are known to be its regions.
    matchings = cohort.note_topics.get("atlas", ())
    named = named or by_name or any(note.startswith(BY_NAME.format(own.atlas)) for note in matchings)
    own = Regions(own.names) if named else numbered
    return with_atlas(cohort, own, np.arange(len(own)), named, atlas, options.region_order, log)
