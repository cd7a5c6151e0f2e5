"""The first half of loading: files to one unlabelled network a person."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from fusionlib.cohort.cleaning import zero_dead_regions
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.limits import check_size
from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError
from fusionlib.io.atlases import accepted_sizes, bundled, load_atlas, order_by_name
from fusionlib.io.cleaning import MOST_MISSING, clean_matrix, clean_series, combine_matrices, combine_series
from fusionlib.io.columns import aligned, choose_columns, conn_sets, take_regions, usual_regions
from fusionlib.io.files import File, inside, list_files, one_file, title_of
from fusionlib.io.grids import Grid
from fusionlib.io.naming import Entry
from fusionlib.io.options import BadFiles, LoadOptions, plain
from fusionlib.io.orientation import VALUES, regions_axis, what_values
from fusionlib.io.reading import Progress, Scan, read_entries
from fusionlib.io.selection import Selection, select
from fusionlib.io.sidecars import Sidecars
from fusionlib.io.tables import distinct, read_table
from fusionlib.wording import pluralise, short_list


@dataclass(frozen=True, eq=False)
class Scans:
    """What was read, before any label or atlas.

    Attributes
    ----------
    cohort : the networks, all unlabelled, with any motion that the files give.
    entries : the (first) file of each network.
    tr : each network's TR from its sidecar, or NaN.
    order : every person that was found, usable or not, for pairing with rows by position.
    named : whether the files name the regions.
    """

    cohort: Cohort
    entries: list[Entry]
    tr: list[float]
    order: list[Entry]
    named: bool
    selection: Selection
    files: list[File]


def read_scans(
    data: Any, options: LoadOptions, like: Regions | None = None, progress: Progress | None = None
) -> Scans:
    """The size of the atlas, or else of `like`, can settle the orientation."""
    files = list_files(data)
    participants, atlas = inside(files, options.participants), inside(files, options.atlas)
    expected = like if atlas is None else load_atlas(atlas)
    sizes = set() if expected is None else accepted_sizes(expected)
    given = [
        one_file(source) for source in (participants, atlas) if source is not None and not bundled(source)
    ]
    selection = select(files, options, given)
    tables = given[:1] if options.participants is not None else selection.tables
    scans, problems = read_entries(selection.entries, options, sizes, lambda: _lengths(tables), progress)
    if not scans:
        raise BadFiles(problems, 0)
    stacked = {scan.entry.file.name for scan in scans if scan.stack}
    found = [e for e in selection.entries if e.file.name not in stacked] + [s.entry for s in scans if s.stack]
    notes, sidecars = list(selection.notes), Sidecars(files)

    holds = options.values or what_values([scan.grid for scan in scans])
    is_matrix = holds != "series"
    scans = _oriented(scans, holds, options, sizes, notes)
    count, names = usual_regions([scan.grid for scan in scans])
    scans = _each(scans, lambda scan: aligned(scan.grid, count, names, is_matrix), problems)
    if not scans:
        raise BadFiles(problems, 0)
    from_conn = scans[0].entry.tool == "CONN" or scans[0].grid.coordinates is not None
    sets = conn_sets(names) if names and from_conn else sidecars.region_sets(scans[0].entry)
    columns = choose_columns(options.columns, count, sets if sum(map(len, sets.values())) == count else {})
    n_volumes = 0 if is_matrix else sum(len(scan.grid.values) for scan in scans) // len(scans)
    check_size(len({scan.entry.person for scan in scans}), len(columns), n_volumes)
    regions = _regions(scans, count, names, sidecars).take(columns)
    if options.columns:
        notes.append(f"Kept {len(columns)} of the {count} regions ({options.columns}).")
        scans = _each(scans, lambda scan: take_regions(scan.grid, columns, is_matrix), problems)
    scans = _cleaned(scans, holds, problems, notes)
    if problems and not (options.skip_bad and scans):
        raise BadFiles(dict(sorted(problems.items())), len(scans))
    notes += [f"Left out {name}: {cause}" for name, cause in problems.items()]

    networks = _networks(scans, options.separate_runs, notes)
    entries = [runs[0].entry for runs in networks]
    arrays = [
        (combine_matrices if is_matrix else combine_series)([s.grid.values for s in runs])
        for runs in networks
    ]
    trs = [{tr for scan in runs if (tr := sidecars.tr(scan.entry)) > 0} for runs in networks]
    motion = np.array([np.mean([sidecars.motion(scan.entry) for scan in runs]) for runs in networks])
    uneven = not is_matrix and (
        any(len(tr) > 1 for tr in trs)
        or any(s.grid.deleted or sidecars.deleted_volumes(s.entry, len(s.grid.values)) for s in scans)
    )
    if uneven:
        notes.append("Volumes were deleted or are unevenly spaced, so frequency bands cannot be used.")
    notes += [f"Could not read {name}: {cause}" for name, cause in sidecars.unreadable.items()]
    persons = _person_names(entries, notes)
    runs_of = ["_".join(f"{k}-{v}" for k, v in e.entities.items()) * options.separate_runs for e in entries]
    for array in () if is_matrix else arrays:
        zero_dead_regions(array)
    build: Any = Cohort.from_matrices if is_matrix else partial(Cohort.from_series, copy=False)
    cohort = build(
        arrays,
        np.zeros(len(arrays), int),
        subjects=distinct(
            f"{person}_{run}" if run else person for person, run in zip(persons, runs_of, strict=True)
        ),
        persons=persons,
        regions=regions,
        name=title_of(data),
        covariates={"motion": motion} if np.isfinite(motion).any() else {},
    )
    cohort = replace(cohort, evenly_sampled=not uneven, notes=tuple(notes), source={"data": plain(data)})
    order = list({entry.person: entry for entry in found}.values())
    return Scans(
        cohort, entries, [min(tr, default=np.nan) for tr in trs], order, names is not None, selection, files
    )


def _lengths(tables: Sequence[File]) -> set[int]:
    lengths = set()
    for table in tables:
        with suppress(InputError):  # reported when the table is joined
            lengths.add(len(read_table(table)))
    return lengths


def _each(scans: list[Scan], change: Callable[[Scan], Grid], problems: dict[str, str]) -> list[Scan]:
    """The scans that survive a change. The others join the problems, so that all are reported at once."""
    changed = []
    for scan in scans:
        try:
            changed.append(replace(scan, grid=change(scan)))
        except InputError as error:
            problems[scan.origin] = str(error)
    return changed


def _oriented(
    scans: list[Scan], holds: str, options: LoadOptions, sizes: Collection[int], notes: list[str]
) -> list[Scan]:
    """Scans whose columns are regions."""
    grids = [scan.grid for scan in scans]
    if holds != "series":
        assumed = holds == "r" and not options.values and not grids[0].holds and grids[0].values[0, 0] != 1
        notes.append(
            f"The files hold matrices of {VALUES[holds]}"
            + ", which were converted to r" * (holds == "z")
            + (", as far as values within ±1 can show: say so if they are Fisher z." if assumed else ".")
        )
        grids = [replace(grid, column_names=grid.column_names or grid.row_names) for grid in grids]
    else:
        way, reason = (
            (options.regions_in, "your answer") if options.regions_in else regions_axis(grids, sizes)
        )
        notes.append(f"The files hold series with regions in {way}, going by {reason}.")
        if way == "rows":
            grids = [replace(grid, values=grid.values.T, column_names=grid.row_names) for grid in grids]
    return [replace(scan, grid=grid) for scan, grid in zip(scans, grids, strict=True)]


def _cleaned(scans: list[Scan], holds: str, problems: dict[str, str], notes: list[str]) -> list[Scan]:
    filled = []

    def clean(scan: Scan) -> Grid:
        if holds != "series":
            return clean_matrix(scan.grid, holds)
        grid, had_gaps = clean_series(scan.grid)
        filled.extend([scan.origin] * had_gaps)
        return grid

    scans = _each(scans, clean, problems)
    if filled:
        notes.append(
            f"Where a region lacked up to {MOST_MISSING:.0%} of its values, they were filled with its mean: "
            f"{short_list(filled)}."
        )
    return scans


def _regions(scans: list[Scan], count: int, names: tuple[str, ...] | None, sidecars: Sidecars) -> Regions:
    beside = sidecars.regions(scans[0].entry)
    if names is None:
        return beside if beside is not None and len(beside) == count else Regions.numbered(count)
    unique = np.array(distinct(name or f"Region {number}" for number, name in enumerate(names, 1)))
    if beside is not None and (rows := order_by_name(beside.names, Regions(unique))) is not None:
        return replace(beside.take(rows), names=unique)
    coordinates = next((scan.grid.coordinates for scan in scans if scan.grid.column_names == names), None)
    return Regions(unique, coordinates, atlas="" if coordinates is None else "CONN regions")


def _networks(scans: list[Scan], separate: bool, notes: list[str]) -> list[list[Scan]]:
    """The runs that make each network. A joined file and its runs are never both used."""
    sessions = defaultdict(list)
    for scan in scans:
        sessions[scan.entry.person, scan.entry.entities.get("ses"), scan.entry.entities.get("task")].append(
            scan
        )
    people: dict[tuple[str, ...], list[Scan]] = defaultdict(list)
    for (person, _, _), own in sessions.items():
        runs = [scan for scan in own if {"run", "dir"} & scan.entry.entities.keys()]
        joined = [scan for scan in own if not {"run", "dir"} & scan.entry.entities.keys()]
        people[person] += (runs or joined) if separate else (joined or runs)
    if several := sum(len(runs) > 1 for runs in people.values()):
        how = "each is a network, and they stay in one fold" if separate else "they make one network"
        notes.append(f"Several runs or sessions were found for {pluralise(several, 'subject')}: {how}.")
    return [[scan] for runs in people.values() for scan in runs] if separate else list(people.values())


def _person_names(entries: list[Entry], notes: list[str]) -> list[str]:
    """The subjects' names, with their folders if names repeat across folders."""
    people = {entry.person for entry in entries}
    if not (repeats := sum(n > 1 for n in Counter(person[-1] for person in people).values())):
        return [entry.subject for entry in entries]
    if not entries[0].position:
        notes.append(f"{pluralise(repeats, 'name')} in more than one folder: told apart by their folders.")
    levels = zip(*(entry.folders for entry in entries), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return ["/".join(entry.person[shared:]) for entry in entries]
