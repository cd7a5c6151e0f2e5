"""The first half of loading: files to one unlabelled network a person."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from fusionlib.atlases.bundled import accepted_sizes, bundled_key
from fusionlib.atlases.matching import order_by_name
from fusionlib.cohort.cleaning import MOST_MISSING, clean_series, zero_dead_regions
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.limits import check_size
from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError
from fusionlib.io.files import SourceFile, as_source_file, find_in_data, list_files, title_of
from fusionlib.io.formats.registry import AllSidecars
from fusionlib.io.options import BadFiles, LoadOptions, plain
from fusionlib.io.participants.tables import read_participants
from fusionlib.io.records import RegionArray, Run, ScanName
from fusionlib.io.regions.loading import load_atlas
from fusionlib.io.scans.cleaning import (
    clean_matrix,
    combine_matrices,
    combine_series,
    refuse_matrix,
)
from fusionlib.io.scans.columns import aligned, choose_columns, take_regions, usual_regions
from fusionlib.io.scans.orientation import VALUES, regions_axis, what_values
from fusionlib.io.scans.reading import Progress, read_runs
from fusionlib.io.scans.selection import Selection, select_files
from fusionlib.io.tables import make_unique
from fusionlib.wording import pluralise, short_list


@dataclass(frozen=True, eq=False)
class UnlabelledCohort:
    """What was read, before any label or atlas.

    Attributes
    ----------
    cohort : the networks, all unlabelled, with any motion that the files give.
    scan_names : the (first) file of each network.
    tr : each network's TR from its sidecar, or NaN.
    order : every person that was found, usable or not, for pairing with rows by position.
    named : whether the files name the regions.
    """

    cohort: Cohort
    scan_names: list[ScanName]
    tr: list[float]
    order: list[ScanName]
    named: bool
    selection: Selection
    files: list[SourceFile]


def read_scans(
    data: Any, options: LoadOptions, like: Regions | None = None, progress: Progress | None = None
) -> UnlabelledCohort:
    """The size of the atlas, or else of `like`, can settle the orientation."""
    files = list_files(data)
    participants, atlas = find_in_data(files, options.participants), find_in_data(files, options.atlas)
    expected = like if atlas is None else load_atlas(atlas)
    sizes = set() if expected is None else accepted_sizes(expected)
    given = [
        as_source_file(source)
        for source in (participants, atlas)
        if source is not None and not bundled_key(source)
    ]
    selection = select_files(files, options, given)
    tables = given[:1] if options.participants is not None else selection.tables
    scans, problems = read_runs(selection.scan_names, options, sizes, lambda: _lengths(tables), progress)
    if not scans:
        raise BadFiles(problems, 0)
    stacked = {scan.name.file.name for scan in scans if scan.stacked}
    found = [e for e in selection.scan_names if e.file.name not in stacked] + [
        s.name for s in scans if s.stacked
    ]
    notes, sidecars = list(selection.notes), AllSidecars(files)

    holds = options.values or what_values([scan.array for scan in scans])
    is_matrix = holds != "series"
    scans = _oriented(scans, holds, options, sizes, notes)
    count, names = usual_regions([scan.array for scan in scans])
    scans = _each(scans, lambda scan: aligned(scan.array, count, names, is_matrix), problems)
    if not scans:
        raise BadFiles(problems, 0)
    first = next((scan for scan in scans if scan.array.column_names == names), scans[0])
    sets = first.array.region_sets or sidecars.ask(lambda tool: tool.region_sets(first.name)) or {}
    columns = choose_columns(options.columns, count, sets if sum(map(len, sets.values())) == count else {})
    n_volumes = 0 if is_matrix else sum(len(scan.array.values) for scan in scans) // len(scans)
    check_size(len({scan.name.person for scan in scans}), len(columns), n_volumes)
    regions = _regions(scans, count, names, sidecars).take(columns)
    if options.columns:
        notes.append(f"Kept {len(columns)} of the {count} regions ({options.columns}).")
        scans = _each(scans, lambda scan: take_regions(scan.array, columns, is_matrix), problems)
    scans = _cleaned(scans, holds, problems, notes)
    if problems and not (options.skip_bad and scans):
        raise BadFiles(dict(sorted(problems.items())), len(scans))
    notes += [f"Left out {name}: {cause}" for name, cause in problems.items()]

    networks = _networks(scans, options.separate_runs, notes)
    scan_names = [runs[0].name for runs in networks]
    arrays = [
        (combine_matrices if is_matrix else combine_series)([s.array.values for s in runs])
        for runs in networks
    ]
    trs = [{tr for scan in runs if (tr := _tr(scan, sidecars)) > 0} for runs in networks]
    motion = np.array([np.mean([_motion(scan, sidecars) for scan in runs]) for runs in networks])
    uneven = not is_matrix and (
        any(len(tr) > 1 for tr in trs) or any(s.array.has_gaps or _was_cut(s, sidecars) for s in scans)
    )
    if uneven:
        notes.append("Volumes were deleted or are unevenly spaced, so frequency bands cannot be used.")
    notes += [f"Could not read {name}: {cause}" for name, cause in sidecars.unreadable.items()]
    persons = _person_names(scan_names, notes)
    runs_of = [
        "_".join(f"{k}-{v}" for k, v in e.entities.items()) if options.separate_runs else ""
        for e in scan_names
    ]
    for array in () if is_matrix else arrays:
        zero_dead_regions(array)
    build: Any = Cohort.from_matrices if is_matrix else partial(Cohort.from_series, copy=False)
    cohort = build(
        arrays,
        np.zeros(len(arrays), int),
        subjects=make_unique(
            f"{person}_{run}" if run else person for person, run in zip(persons, runs_of, strict=True)
        ),
        persons=persons,
        regions=regions,
        name=title_of(data),
        covariates={"motion": motion} if np.isfinite(motion).any() else {},
    )
    cohort = replace(cohort, evenly_sampled=not uneven, notes=tuple(notes), source={"data": plain(data)})
    order = list({scan_name.person: scan_name for scan_name in found}.values())
    return UnlabelledCohort(
        cohort,
        scan_names,
        [min(tr, default=np.nan) for tr in trs],
        order,
        names is not None,
        selection,
        files,
    )


def _tr(run: Run, sidecars: AllSidecars) -> float:
    return sidecars.ask(lambda tool: tool.tr(run.name)) or np.nan


def _motion(run: Run, sidecars: AllSidecars) -> float:
    motion = sidecars.ask(lambda tool: tool.motion(run.name))
    return np.nan if motion is None else motion


def _was_cut(run: Run, sidecars: AllSidecars) -> bool:
    return bool(sidecars.ask(lambda tool: tool.was_cut(run.name, len(run.array.values))))


def _lengths(tables: Sequence[SourceFile]) -> set[int]:
    lengths = set()
    for table in tables:
        with suppress(InputError):  # reported when the table is joined
            lengths.add(len(read_participants(table)))
    return lengths


def _each(scans: list[Run], change: Callable[[Run], RegionArray], problems: dict[str, str]) -> list[Run]:
    """The scans that survive a change. The others join the problems, so that all are reported at once."""
    changed = []
    for scan in scans:
        try:
            changed.append(replace(scan, array=change(scan)))
        except InputError as error:
            problems[scan.origin] = str(error)
    return changed


def _oriented(
    scans: list[Run], holds: str, options: LoadOptions, sizes: Collection[int], notes: list[str]
) -> list[Run]:
    """UnlabelledCohort whose columns are regions."""
    arrays = [scan.array for scan in scans]
    if holds != "series":
        assumed = holds == "r" and not options.values and not arrays[0].holds and arrays[0].values[0, 0] != 1
        notes.append(
            f"The files hold matrices of {VALUES[holds]}"
            + (", which were converted to r" if holds == "z" else "")
            + (", as far as values within ±1 can show: say so if they are Fisher z." if assumed else ".")
        )
        arrays = [replace(array, column_names=array.column_names or array.row_names) for array in arrays]
    else:
        way, reason = (
            (options.regions_in, "your answer") if options.regions_in else regions_axis(arrays, sizes)
        )
        notes.append(f"The files hold series with regions in {way}, going by {reason}.")
        if way == "rows":
            arrays = [replace(array, values=array.values.T, column_names=array.row_names) for array in arrays]
    return [replace(scan, array=array) for scan, array in zip(scans, arrays, strict=True)]


def _cleaned(scans: list[Run], holds: str, problems: dict[str, str], notes: list[str]) -> list[Run]:
    filled = []

    def clean(scan: Run) -> RegionArray:
        if holds != "series":
            return clean_matrix(scan.array, holds)
        refuse_matrix(scan.array.values)
        series = clean_series(scan.array.values)
        if series.filled:
            filled.append(scan.origin)
        return replace(scan.array, values=series.values, has_gaps=scan.array.has_gaps or series.has_holes)

    scans = _each(scans, clean, problems)
    if filled:
        notes.append(
            f"Where a region lacked up to {MOST_MISSING:.0%} of its values, they were filled with its mean: "
            f"{short_list(filled)}."
        )
    return scans


def _regions(scans: list[Run], count: int, names: tuple[str, ...] | None, sidecars: AllSidecars) -> Regions:
    beside = sidecars.ask(lambda tool: tool.regions(scans[0].name))
    if names is None:
        return beside if beside is not None and len(beside) == count else Regions.numbered(count)
    unique = np.array(make_unique(name or f"Region {number}" for number, name in enumerate(names, 1)))
    if beside is not None and (rows := order_by_name(beside.names, Regions(unique))) is not None:
        return replace(beside.take(rows), names=unique)
    coordinates = next((scan.array.coordinates for scan in scans if scan.array.column_names == names), None)
    return Regions(unique, coordinates, atlas="" if coordinates is None else "CONN regions")


def _networks(scans: list[Run], separate: bool, notes: list[str]) -> list[list[Run]]:
    """The runs that make each network. A joined file and its runs are never both used."""
    sessions = defaultdict(list)
    for scan in scans:
        sessions[scan.name.person, scan.name.entities.get("ses"), scan.name.entities.get("task")].append(scan)
    people: dict[tuple[str, ...], list[Run]] = defaultdict(list)
    for (person, _, _), own in sessions.items():
        runs = [scan for scan in own if {"run", "dir"} & scan.name.entities.keys()]
        joined = [scan for scan in own if not {"run", "dir"} & scan.name.entities.keys()]
        people[person] += (runs or joined) if separate else (joined or runs)
    if several := sum(len(runs) > 1 for runs in people.values()):
        how = "each is a network, and they stay in one fold" if separate else "they make one network"
        notes.append(f"Several runs or sessions were found for {pluralise(several, 'subject')}: {how}.")
    return [[scan] for runs in people.values() for scan in runs] if separate else list(people.values())


def _person_names(scan_names: list[ScanName], notes: list[str]) -> list[str]:
    """The subjects' names, with their folders if names repeat across folders."""
    people = {scan_name.person for scan_name in scan_names}
    if not (repeats := sum(n > 1 for n in Counter(person[-1] for person in people).values())):
        return [scan_name.subject for scan_name in scan_names]
    if not scan_names[0].position:
        notes.append(f"{pluralise(repeats, 'name')} in more than one folder: told apart by their folders.")
    levels = zip(*(scan_name.folders for scan_name in scan_names), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return ["/".join(scan_name.person[shared:]) for scan_name in scan_names]
