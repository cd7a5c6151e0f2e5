"""Which of the files hold the scans, and which are tables about them."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from fusionlib.errors import InputError, Question
from fusionlib.io.files import SourceFile
from fusionlib.io.formats.bids import entities_of
from fusionlib.io.formats.registry import FORMATS, OTHER_FILES, RESULTS_FOLDER, SUFFIXES, format_of
from fusionlib.io.options import LoadOptions
from fusionlib.io.records import ScanName
from fusionlib.io.scans.naming import name_scans
from fusionlib.wording import pluralise, short_list

NO_SCAN = re.compile(r"(^|/)(contrasts?\.|log(file)?\.txt)[^/]*$", re.I)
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


@dataclass(frozen=True)
class Selection:
    """The chosen scans, any tables of participants or of regions, and the kinds of file on offer."""

    scan_names: list[ScanName]
    tables: list[SourceFile]
    region_tables: list[SourceFile]
    kinds: dict[str, str]
    notes: list[str]


def select_files(
    files: Sequence[SourceFile], options: LoadOptions, given: Sequence[SourceFile] = ()
) -> Selection:
    """`given` are the user's own participants and region tables, which may lie among the scans."""
    readable = [
        file
        for file in files
        if format_of(file)
        and not (OTHER_FILES.search(file.name) or NO_SCAN.search(file.name))
        and not any((file.base, file.size) == (other.base, other.size) for other in given)
    ]
    described = name_scans(readable)
    roles: dict[str, list[ScanName]] = {"scan": [], "participants": [], "regions": []}
    loners = [scan_name for scan_name in described if not scan_name.numbered]
    among_scans = len(loners) < len(described)
    for scan_name in described:
        roles[_role(scan_name, among_scans, len(loners)) if len(described) > 1 else "scan"].append(scan_name)
    tables = [scan_name.file for scan_name in roles["participants"]] + [
        f for f in files if f.suffix == ".xlsx"
    ]
    region_tables = [scan_name.file for scan_name in roles["regions"]] + [
        f for f in files if f.suffix == ".node"
    ]
    scan_names = [scan for scan in roles["scan"] if scan.tool] or roles["scan"]
    if not scan_names:
        raise InputError(_nothing_found(files))
    notes = []
    if region_tables and options.atlas is None:
        notes.append(
            f"Not used, but may serve as the atlas: {short_list(file.name for file in region_tables)}."
        )
    kinds = _kinds(scan_names)
    chosen = _choose_kind(scan_names, described, kinds, options.pattern, notes)
    chosen = _choose_entity(chosen, "task", "task", options.task, notes)
    chosen = _choose_entity(chosen, "ses", "session", options.session, notes)
    if all(RESULTS_FOLDER.search("/".join(scan_name.folders)) for scan_name in chosen):
        _refuse_copies(chosen)
    return Selection(chosen, tables, region_tables, kinds, notes)


def folder_choices(scan_names: Sequence[ScanName]) -> dict[str, str]:
    counts = Counter("/".join(scan_name.folders) for scan_name in scan_names)
    return {f"{folder}/*": pluralise(count, "file") for folder, count in counts.items() if folder}


def _role(scan_name: ScanName, among_scans: bool, n_loners: int) -> str:
    file = scan_name.file
    if SURELY_A_TABLE.match(file.base):
        return "participants"
    if scan_name.numbered:
        return "scan"
    # A name such as "regions" marks a table only on a file that stands out from the rest.
    if among_scans or n_loners < 6:
        if REGIONS_NAME.search(file.base) and (among_scans or _is_text(file)):
            return "regions"
        if PERHAPS_A_TABLE.search(file.base):
            return "participants"
    with suppress(InputError):  # reported when the file is read as a scan
        if _is_text(file) and TABLE_HEADER.search(file.read(2000).replace(b"\0", b"")):
            return "participants"
    return "scan"


def _nothing_found(files: Sequence[SourceFile]) -> str:
    if any(file.name.endswith((".nii", ".nii.gz")) for file in files):
        return (
            "These are NIfTI images, and fusionlib reads region series or connectivity matrices. "
            "The data-formats page of the manual has a short nilearn recipe that extracts the series."
        )
    return (
        f"Found no region series or matrices ({' '.join(SUFFIXES)})"
        + (f", only {short_list(file.name for file in files)}." if files else ": there are no files.")
        + (" Give the zip itself." if any(file.suffix == ".zip" for file in files) else "")
    )


def _kinds(scan_names: Sequence[ScanName]) -> dict[str, str]:
    """The kinds of file, the most useful first; none if nobody has files of two kinds."""
    counts = Counter(scan.kind for scan in scan_names)
    overlap = len({(scan.person, scan.kind) for scan in scan_names}) > len({s.person for s in scan_names})
    if len(counts) < 2 or not (overlap or _in_one_project(scan_names[0])):
        return {}
    ranks = _ranks(scan_names)
    return {kind: pluralise(counts[kind], "file") for kind in sorted(counts, key=lambda k: (ranks[k], k))}


def _ranks(scan_names: Sequence[ScanName]) -> dict[str, int]:
    """Kinds of different rank are the same data in two forms, and the lower rank keeps more of it."""
    return {scan.kind: scan.tool.rank if scan.tool else 0 for scan in scan_names}


def _in_one_project(scan: ScanName) -> bool:
    return scan.tool is not None and scan.tool.one_project


def _is_text(file: SourceFile) -> bool:
    return format_of(file) is FORMATS["text"]


def _choose_kind(
    scan_names: list[ScanName],
    everything: list[ScanName],
    kinds: dict[str, str],
    pattern: str | None,
    notes: list[str],
) -> list[ScanName]:
    if pattern:
        if exact := [scan_name for scan_name in scan_names if scan_name.kind == pattern]:
            return exact
        matched = _matching(scan_names, pattern) or _matching(everything, pattern)
        if not matched:
            raise Question(f"No file matches {pattern!r}.", "pattern", kinds or {scan_names[0].kind: ""})
        scan_names, kinds = matched, _kinds(matched)
    if not kinds:
        return scan_names
    best, second = list(kinds)[:2]
    ranks = _ranks(scan_names)
    if ranks[best] == ranks[second]:
        raise Question("There are several kinds of file, or several atlases. Which one?", "pattern", kinds)
    chosen = [scan_name for scan_name in scan_names if scan_name.kind == best]
    notes.append(f"Read the {best} files. Also there: {short_list(list(kinds)[1:])}.")
    have = {scan_name.subject for scan_name in chosen}
    lacking = {
        e.subject for e in scan_names if e.subject not in have and (e.position or not _in_one_project(e))
    }
    if lacking:
        notes.append(f"Left out, having no {best} file: {short_list(sorted(lacking))}.")
    return chosen


def _matching(scan_names: list[ScanName], pattern: str) -> list[ScanName]:
    glob = pattern.replace("\\", "/").replace("**/", "*").casefold()
    globs = (glob, f"*/{glob}") if re.search(r"[*?[]", glob) else (f"*{glob}*",)
    return [
        scan_name
        for scan_name in scan_names
        if any(fnmatchcase(scan_name.file.name.casefold(), g) for g in globs)
    ]


def _choose_entity(
    scan_names: list[ScanName], key: str, option: str, wanted: str | None, notes: list[str]
) -> list[ScanName]:
    counts = Counter(scan_name.entities[key] for scan_name in scan_names if key in scan_name.entities)
    choices = {value: pluralise(count, "file") for value, count in counts.items()}
    if wanted is not None:
        wanted = entities_of(f"{key}-{str(wanted).removeprefix(key + '-')}").get(key, str(wanted))
        if wanted not in counts:
            raise Question(f"No file is from the {option} {wanted!r}.", option, choices)
        return [scan_name for scan_name in scan_names if scan_name.entities.get(key) == wanted]
    if key != "task" or len(counts) < 2:
        return scan_names
    if not (rest := [task for task in counts if task.lower().startswith("rest")]):
        raise Question("There are scans of several tasks. Which one?", option, choices)
    if len(rest) < len(counts):
        notes.append(
            f"Read the resting scans, and not {short_list(task for task in counts if task not in rest)}."
        )
    return [scan_name for scan_name in scan_names if scan_name.entities.get(key) in rest]


def _refuse_copies(scan_names: Sequence[ScanName]) -> None:
    """Folders of two pipelines or sessions hold the same people, and would pass for two groups."""
    above = {
        scan_name.person: (RESULTS_FOLDER.split("/".join(scan_name.folders))[0], scan_name.subject)
        for scan_name in scan_names
    }
    if len(set(above.values())) < len(above):
        prompt = "The same subjects are in several results folders. Which one?"
        raise Question(prompt, "pattern", folder_choices(scan_names))
