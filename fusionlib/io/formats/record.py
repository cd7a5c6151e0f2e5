"""What a module of this folder can tell the loader."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fusionlib.array_types import Mask
from fusionlib.cohort.image_options import ImageOptions
from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError
from fusionlib.io.files import SourceFile
from fusionlib.io.log import LoadLog
from fusionlib.io.records import RegionArray, ScanName, ToolName
from fusionlib.io.tables import find_column, read_table

Variables = dict[str, Any]


class Sidecars:
    """Looks up what a tool wrote beside a scan. A tool overrides what it knows; None means not known.

    A sidecar that cannot be read goes into `unreadable` with the cause, and the scan is still used.
    """

    def __init__(self, files: Sequence[SourceFile], unreadable: dict[str, str]) -> None:
        self.files, self.unreadable = files, unreadable

    def tr(self, scan: ScanName) -> float | None:
        """Seconds between volumes."""
        return None

    def motion(self, scan: ScanName) -> float | None:
        """Mean framewise displacement."""
        return None

    def flagged_volumes(self, scan: ScanName, n_volumes: int) -> Mask | None:
        """The volumes that the tool censored but left in the series."""
        return None

    def was_cut(self, scan: ScanName, n_volumes: int) -> bool | None:
        """Whether the tool deleted volumes from the series."""
        return None

    def regions(self, scan: ScanName) -> Regions | None:
        """The regions' names or places."""
        return None

    def region_sets(self, scan: ScanName) -> dict[str, list[int]] | None:
        """The columns of each atlas that the file holds."""
        return None

    def history(self, scans: Sequence[ScanName]) -> LoadLog | None:
        """What was done to make these scans."""
        return None

    def image_options(self, scans: Sequence[ScanName]) -> ImageOptions | None:
        """The options with which all these scans were extracted from images."""
        return None

    def read_column(self, file: SourceFile, *patterns: str) -> list[str]:
        """The cells of the column that `find_column` finds, or none."""
        try:
            table = read_table(file)
        except InputError as error:
            self.unreadable[file.name] = str(error)
            return []
        column = find_column(table, *patterns)
        return [] if column is None else table[column].tolist()


@dataclass(frozen=True, kw_only=True)
class Format:
    """A file format, or the output of a tool. Each gives only the parts that it needs.

    Parameters
    ----------
    title : str
        Its name.
    description : str
        A sentence on what is read, for help texts.
    suffixes : tuple of str, default=()
        The endings of its files, such as ".csv" or ".ptseries.nii". They need one of the next two.
    read : callable or None, default=None
        From a file to its arrays, one for each subject in it.
    read_variables : callable or None, default=None
        From a file to its named variables, among which the loader finds the data.
    recognise : callable or None, default=None
        Whether a table holds a whole cohort in this format. It is asked only where there are few files.
    unpack : callable or None, default=None
        From any file's variables to its arrays if they are in this tool's layout, and otherwise to None.
    parse_name : callable or None, default=None
        From a file's name to a `ToolName` if this tool names a scan so, and otherwise to None.
    parse_path : callable or None, default=None
        As `parse_name`, from the whole path, for a tool whose folders say what a file holds.
    other_files : str or None, default=None
        A regular expression for the paths of the tool's files that are no scans.
    results_folder : str or None, default=None
        A regular expression for the start of a folder's name that marks one of the tool's pipelines.
    sidecars : type or None, default=None
        A subclass of `Sidecars`.
    """

    title: str
    description: str
    suffixes: tuple[str, ...] = ()
    read: Callable[[SourceFile], list[RegionArray]] | None = None
    read_variables: Callable[[SourceFile], Variables] | None = None
    recognise: Callable[[SourceFile], bool] | None = None
    unpack: Callable[[Variables], list[RegionArray] | None] | None = None
    parse_name: Callable[[str], ToolName | None] | None = None
    parse_path: Callable[[str], ToolName | None] | None = None
    other_files: str | None = None
    results_folder: str | None = None
    sidecars: type[Sidecars] | None = None


def closeness(one: SourceFile, other: SourceFile) -> int:
    """The length of the path that two files share."""
    return len(posixpath.commonpath([one.name.lstrip("/"), other.name.lstrip("/")]))
