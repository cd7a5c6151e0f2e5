"""What a file's path says: whose scan it is, which run, and what kind of file."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from fusionlib.io.files import File

DPABI = re.compile(r"(ROISignals_|ROICorrelation_FisherZ_|ROICorrelation_)(.+)(\.\w+)", re.I)
CONN = re.compile(r"((?:results)?ROI_)(?:(Subject\d+)_)?(Condition\d+\.mat)", re.I)
SUBJECT = re.compile(r"(?<![a-z0-9])sub-[a-z0-9]+(?:-\d+)*", re.I)
COLLECTION = r"(?:site|cent(?:er|re)|scanner|group|batch|cohort)[ _-]?"
NUMBER = re.compile(rf"(?P<collection>{COLLECTION})?\d+", re.I)
DATE = re.compile(r"(?<!\d)(19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d(?!\d)")
# BIDS entities that tell one person's scans apart, and their informal spellings such as "_run2".
ENTITY = re.compile(
    r"[ _/-]?(?<![a-z])(?:(ses|task|acq|dir|run|echo)-([a-z0-9]+)"
    r"|(ses|run|visit)(?:sion|s)?[ _-]?(\d+))(?![a-z0-9])",
    re.I,
)


@dataclass(frozen=True)
class Entry:
    """A file that holds scans.

    Attributes
    ----------
    folders : those above the subject, which may be groups.
    kind : the file's name without the subject and the run, as in "*_aal.csv".
    numbered : whether the file is plainly one of a set, and so not a table that lies among them.
    position : the subject's place in a stack or a CONN project, from 1.
    facts : the subject's values in the vectors that are saved with a stack.
    """

    file: File
    folders: tuple[str, ...]
    subject: str
    kind: str
    entities: dict[str, str] = field(default_factory=dict)
    numbered: bool = True
    tool: str = ""
    position: int | None = None
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def person(self) -> tuple[str, ...]:
        return (*self.folders, self.subject)


def entities_of(name: str) -> dict[str, str]:
    found = {(a or c).lower().replace("visit", "ses"): b or d for a, b, c, d in ENTITY.findall(name)}
    return {key: str(int(value)) if value.isdigit() else value for key, value in found.items()}


def likeness(entry: Entry) -> tuple[str, ...]:
    """What two names of one person would share, as do pre_s01 and post_s01: the site and the number."""
    name = next((part for part in entry.person[::-1] if not DATE.fullmatch(part)), "")
    numbers = re.findall(r"\d+", DATE.sub("", name))
    sites = re.findall(rf"{COLLECTION}\w+", "/".join(entry.person), re.I)
    return (*sites, *(numbers or [entry.subject.casefold()]))


def describe(files: Sequence[File]) -> list[Entry]:
    paths = [ENTITY.sub("", file.name).lstrip("/_") for file in files]
    ends = _ends_of_ids(paths)
    tails = sorted({path[end:] for path, end in ends.items()}, key=len, reverse=True)
    repeats = Counter(path.rpartition("/")[2] for path in set(paths))
    entries = []
    for file, path in zip(files, paths, strict=True):
        folder, slash, base = path.rpartition("/")
        tool, position, numbered = "", None, True
        if match := CONN.fullmatch(base):
            head, tool = folder + slash + (match[2] or os.path.splitext(base)[0]), "CONN"
            kind = match[1] + ("Subject*_" if match[2] else "") + match[3]
            position = int(match[2][7:]) if match[2] else None
        elif match := DPABI.fullmatch(base):
            head, kind, tool = folder + slash + match[2], f"{match[1]}*{match[3]}", "DPABI"
        elif match := SUBJECT.search(path):
            head = path[: match.end()]
            tail = path[match.end() :].replace("/func/", "/").replace(match[0], "*")
            kind = "*" + tail.removeprefix("/*")
        else:
            end = ends.get(path)
            if end is None and folder and repeats[base] > 1 and 4 * repeats[base] >= len(repeats) + 4:
                end = len(folder)
            if end is None:
                suffix = os.path.splitext(path)[1]
                tail = next((tail for tail in tails if path.endswith(tail)), suffix)
                end, numbered = len(path) - len(tail), tail != suffix
            head = path[:end]
            own_name = rf"(?<![^\W_]){re.escape(head.rpartition('/')[2])}(?![^\W_])"
            kind = "*" + (
                re.sub(own_name, "*", path[end:]).removeprefix("/*") if "/" in path[end:] else path[end:]
            )
        *folders, subject = head.split("/")
        entries.append(
            Entry(file, tuple(folders), subject, kind, entities_of(file.name), numbered, tool, position)
        )
    return entries


def _ends_of_ids(paths: Sequence[str]) -> dict[str, int]:
    """Where each path's subject ID ends: at the number that varies most among paths that look alike."""
    alike = defaultdict(list)
    for path in set(paths):
        stem, suffix = os.path.splitext(path)
        numbers = [number for number in NUMBER.finditer(stem) if not number["collection"]]
        alike[re.sub(r"\d+", "0", stem), suffix].append((path, numbers))
    ends = {}
    for members in alike.values():
        variety = [len({numbers[slot][0] for _, numbers in members}) for slot in range(len(members[0][1]))]
        if max(variety, default=1) > 1:
            slot = variety.index(max(variety))
            # Numbered folders that each hold many numbered files are not subjects either.
            in_folders = sum(number.start() < members[0][0].rfind("/") for number in members[0][1])
            if variety[slot] < len(members) and max(variety[in_folders:], default=0) > 3:
                slot = variety.index(max(variety[in_folders:]), in_folders)
            for path, numbers in members:
                ends[path] = len(path) - len(re.sub(r"^[^\W_]*", "", path[numbers[slot].end() :]))
    return ends
