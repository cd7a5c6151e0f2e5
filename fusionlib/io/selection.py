"""Which of the files hold the scans, and which are tables about them."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from fusionlib.errors import InputError, Question
from fusionlib.io.arrays import ARRAY_SUFFIXES
from fusionlib.io.files import File
from fusionlib.io.naming import Entry, describe, entities_of
from fusionlib.io.options import LoadOptions
from fusionlib.wording import pluralise, short_list

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".1d", ".netts")
TOOL_EXTRAS = re.compile(
    r"(^|/)(ROI_OrderKey_|ROI_CenterOfMass_|HeadMotion|TRInfo\.|contrasts?\.|log(file)?\.txt|rp_(?=.*txt$))[^/]*$"
    r"|(^|/)(RealignParameter|logs?)/"
    r"|_dseg\.tsv$|sub-.*_(qc|motion|outliers|design|coverage|events|scans|sessions)\.[ct]sv$|desc-confounds",
    re.I,
)
BIDS_SCAN = re.compile(r"sub-.*_(timeseries|relmat|conmat)\.\w+$")
SURELY_A_TABLE = re.compile(r"(participants|pheno|demogr)[^/]*\.(csv|tsv|txt|xlsx)$", re.I)
PERHAPS_A_TABLE = re.compile(
    r"design|(^|_)(labels?|groups?|y)\.|(participant|clinical|covariates|metadata|subject).*\.(csv|tsv|txt)$",
    re.I,
)
TABLE_HEADER = re.compile(
    rb"(^|[\n\r,;\t\" ])(subj(ect)?|participant|\w*_id|id|group|dx|diagnosis|age|sex)[\n\r,;\t\" ]", re.I
)
REGIONS_NAME = re.compile(
    r"region|(roi|node|aal|atlas)[_ -]?(name|label|list|table)|coord|centroid|^cog\.", re.I
)
PIPELINE_FOLDER = re.compile(r"(^|/)((S\d+_)?(ROISignals_FunImg|Results)|firstlevel/)", re.I)
DPABI_KINDS = [
    f"ROI{name}_*.{end}"
    for name in ("Signals", "Correlation", "Correlation_FisherZ")
    for end in ("mat", "txt")
]


@dataclass(frozen=True)
class Selection:
    """The chosen scans, any tables of participants or of regions, and the kinds of file on offer."""

    entries: list[Entry]
    tables: list[File]
    region_tables: list[File]
    kinds: dict[str, str]
    notes: list[str]


def select(files: Sequence[File], options: LoadOptions, given: Sequence[File] = ()) -> Selection:
    """`given` are the user's own participants and region tables, which may lie among the scans."""
    readable = [
        file
        for file in files
        if file.suffix in TEXT_SUFFIXES + ARRAY_SUFFIXES
        and not TOOL_EXTRAS.search(file.name)
        and not any((file.base, file.size) == (other.base, other.size) for other in given)
    ]
    described = describe(readable)
    roles: dict[str, list[Entry]] = {"scan": [], "participants": [], "regions": []}
    loners = [entry for entry in described if not entry.numbered]
    among_scans = len(loners) < len(described)
    for entry in described:
        roles[_role(entry, among_scans, len(loners)) if len(described) > 1 else "scan"].append(entry)
    tables = [entry.file for entry in roles["participants"]] + [f for f in files if f.suffix == ".xlsx"]
    region_tables = [entry.file for entry in roles["regions"]] + [f for f in files if f.suffix == ".node"]
    entries = roles["scan"]
    entries = (
        [e for e in entries if e.tool] or [e for e in entries if BIDS_SCAN.search(e.file.name)] or entries
    )
    if not entries:
        raise InputError(_nothing_found(files))
    notes = []
    if region_tables and options.atlas is None:
        notes.append(
            f"Not used, but may serve as the atlas: {short_list(file.name for file in region_tables)}."
        )
    kinds = _kinds(entries)
    chosen = _choose_kind(entries, described, kinds, options.pattern, notes)
    chosen = _choose_entity(chosen, "task", "task", options.task, notes)
    chosen = _choose_entity(chosen, "ses", "session", options.session, notes)
    if all(PIPELINE_FOLDER.search("/".join(entry.folders)) for entry in chosen):
        _refuse_copies(chosen)
    return Selection(chosen, tables, region_tables, kinds, notes)


def folder_choices(entries: Sequence[Entry]) -> dict[str, str]:
    counts = Counter("/".join(entry.folders) for entry in entries)
    return {f"{folder}/*": pluralise(count, "file") for folder, count in counts.items() if folder}


def _role(entry: Entry, among_scans: bool, n_loners: int) -> str:
    file = entry.file
    if SURELY_A_TABLE.match(file.base):
        return "participants"
    if entry.numbered:
        return "scan"
    # A name such as "regions" marks a table only on a file that stands out from the rest.
    if among_scans or n_loners < 6:
        if REGIONS_NAME.search(file.base) and (among_scans or file.suffix in TEXT_SUFFIXES):
            return "regions"
        if PERHAPS_A_TABLE.search(file.base):
            return "participants"
    with suppress(InputError):  # reported when the file is read as a scan
        if file.suffix in TEXT_SUFFIXES and TABLE_HEADER.search(file.read(2000).replace(b"\0", b"")):
            return "participants"
    return "scan"


def _nothing_found(files: Sequence[File]) -> str:
    if any(file.name.endswith((".nii", ".nii.gz")) for file in files):
        return (
            "These are NIfTI images, and fusionlib reads region series or connectivity matrices. "
            "The data-formats page of the manual has a short nilearn recipe that extracts the series."
        )
    return (
        f"Found no region series or matrices ({' '.join(TEXT_SUFFIXES + ARRAY_SUFFIXES).replace('1d', '1D')})"
        + (f", only {short_list(file.name for file in files)}." if files else ": there are no files.")
        + (" Give the zip itself." if any(file.suffix == ".zip" for file in files) else "")
    )


def _kinds(entries: Sequence[Entry]) -> dict[str, str]:
    """The kinds of file, series first; none if nobody has files of two kinds."""
    counts = Counter(entry.kind for entry in entries)
    people = {(entry.subject,) if entry.tool == "CONN" else entry.person for entry in entries}
    overlap = len({(entry.person, entry.kind) for entry in entries}) > len(people)
    if len(counts) < 2 or not (overlap or entries[0].tool == "CONN"):
        return {}
    return {kind: pluralise(counts[kind], "file") for kind in sorted(counts, key=lambda k: (_rank(k), k))}


def _rank(kind: str) -> int:
    """Kinds of different rank are the same data in two forms, and the lower rank keeps more of it."""
    if kind in DPABI_KINDS:
        return DPABI_KINDS.index(kind)
    if kind.endswith("Condition000.mat"):  # CONN's record of all conditions together
        return 3
    return 2 if kind.startswith("resultsROI_C") else int(bool(re.search("resultsROI|relmat|conmat", kind)))


def _choose_kind(
    entries: list[Entry],
    everything: list[Entry],
    kinds: dict[str, str],
    pattern: str | None,
    notes: list[str],
) -> list[Entry]:
    if pattern:
        if exact := [entry for entry in entries if entry.kind == pattern]:
            return exact
        matched = _matching(entries, pattern) or _matching(everything, pattern)
        if not matched:
            raise Question(f"No file matches {pattern!r}.", "pattern", kinds or {entries[0].kind: ""})
        entries, kinds = matched, _kinds(matched)
    if not kinds:
        return entries
    best, second = list(kinds)[:2]
    if _rank(best) == _rank(second):
        raise Question("There are several kinds of file, or several atlases. Which one?", "pattern", kinds)
    chosen = [entry for entry in entries if entry.kind == best]
    notes.append(f"Read the {best} files. Also there: {short_list(list(kinds)[1:])}.")
    have = {entry.subject for entry in chosen}
    lacking = {e.subject for e in entries if e.subject not in have and (e.tool != "CONN" or e.position)}
    if lacking:
        notes.append(f"Left out, having no {best} file: {short_list(sorted(lacking))}.")
    return chosen


def _matching(entries: list[Entry], pattern: str) -> list[Entry]:
    glob = pattern.replace("\\", "/").replace("**/", "*").casefold()
    globs = (glob, f"*/{glob}") if re.search(r"[*?[]", glob) else (f"*{glob}*",)
    return [entry for entry in entries if any(fnmatchcase(entry.file.name.casefold(), g) for g in globs)]


def _choose_entity(
    entries: list[Entry], key: str, option: str, wanted: str | None, notes: list[str]
) -> list[Entry]:
    counts = Counter(entry.entities[key] for entry in entries if key in entry.entities)
    choices = {value: pluralise(count, "file") for value, count in counts.items()}
    if wanted is not None:
        wanted = entities_of(f"{key}-{str(wanted).removeprefix(key + '-')}").get(key, str(wanted))
        if wanted not in counts:
            raise Question(f"No file is from the {option} {wanted!r}.", option, choices)
        return [entry for entry in entries if entry.entities.get(key) == wanted]
    if key != "task" or len(counts) < 2:
        return entries
    if not (rest := [task for task in counts if task.lower().startswith("rest")]):
        raise Question("There are scans of several tasks. Which one?", option, choices)
    if len(rest) < len(counts):
        notes.append(
            f"Read the resting scans, and not {short_list(task for task in counts if task not in rest)}."
        )
    return [entry for entry in entries if entry.entities.get(key) in rest]


def _refuse_copies(entries: Sequence[Entry]) -> None:
    """Folders of two pipelines or sessions hold the same people, and would pass for two groups."""
    above = {
        entry.person: (PIPELINE_FOLDER.split("/".join(entry.folders))[0], entry.subject) for entry in entries
    }
    if len(set(above.values())) < len(above):
        prompt = "The same subjects are in several results folders. Which one?"
        raise Question(prompt, "pattern", folder_choices(entries))
