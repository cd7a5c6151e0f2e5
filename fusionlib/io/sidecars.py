"""What DPABI and XCP-D write beside the scans: motion, TR, censoring and the regions."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np

from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError
from fusionlib.io.arrays import read_variables
from fusionlib.io.atlases import read_label_image
from fusionlib.io.cells import to_numbers
from fusionlib.io.files import File, about
from fusionlib.io.naming import SUBJECT, Entry, entities_of
from fusionlib.io.region_tables import read_region_table
from fusionlib.io.tables import find_column, read_table

BIDS_SIDECAR = re.compile(r"(bold|timeseries)\.json$|_qc\.[ct]sv$|_outliers\.tsv$")
DPABI_TABLES = {"HeadMotion.tsv": "meanfdpower", "HeadMotion.csv": "meanfdpower", "TRInfo.tsv": "tr"}


class Sidecars:
    """Looks things up for each scan. A sidecar that cannot be read is noted, and the scan is still used."""

    def __init__(self, files: Sequence[File]) -> None:
        self.files = files
        self.unreadable: dict[str, str] = {}
        self._by_subject = defaultdict(list)
        self._listed: dict[tuple[str, str], list[tuple[File, float]]] = defaultdict(list)
        for file in files:
            if BIDS_SIDECAR.search(file.name):
                self._by_subject[match[0] if (match := SUBJECT.search(file.base)) else ""].append(file)
            elif column := DPABI_TABLES.get(file.base):
                values = to_numbers(self._column(file, column))[0]
                for subject, value in zip(self._column(file, "subjectid"), values, strict=False):
                    self._listed[column, subject].append((file, value))

    def tr(self, entry: Entry) -> float:
        for file in self._about(entry, ".json"):
            try:
                if (seconds := json.loads(file.read()).get("RepetitionTime")) is not None:
                    return float(seconds)
            except (ValueError, TypeError, AttributeError) as error:
                self.unreadable[file.name] = str(error)
        return self._from_dpabi(entry, "tr")

    def motion(self, entry: Entry) -> float:
        """Mean framewise displacement."""
        values = self._quality(entry, "meanfd")
        return float(np.mean(values)) if values else self._from_dpabi(entry, "meanfdpower")

    def deleted_volumes(self, entry: Entry, n_volumes: int) -> bool:
        """XCP-D lists every acquired volume in its outliers table, and counts those that it censored."""
        if tables := self._about(entry, "_outliers.tsv"):
            return sum(len(self._column(file, ".*")) for file in tables) > n_volumes
        return sum(self._quality(entry, "numcensoredvolumes")) > 0

    def region_sets(self, entry: Entry) -> dict[str, list[int]]:
        """The atlases that DPABI laid side by side, and the columns of each."""
        key = self._beside(entry, f"ROI_OrderKey_{entry.subject}.tsv")
        definitions = [] if key is None else self._column(key, "roidefinition")
        names = [PureWindowsPath(definition).name for definition in definitions]
        sets = defaultdict(list)
        for column, name in enumerate(names):
            # Each sphere has a definition of its own.
            sets[name if names.count(name) > 1 else "single regions"].append(column)
        return sets

    def regions(self, entry: Entry) -> Regions | None:
        """DPABI's centres of mass, or the atlas that XCP-D copied into its output."""
        try:
            if file := self._beside(entry, f"ROI_CenterOfMass_{entry.subject}.mat"):
                with about(file):
                    centres = read_variables(file).get("ROICenter", [])
                if np.ndim(centres) == 2 and np.isfinite(places := np.asarray(centres, float)[:, :3]).all():
                    return Regions(Regions.numbered(len(places)).names, places, atlas="DPABI centres")
            elif match := re.search(r"_(?:seg|atlas)-([^\W_]+)", entry.file.base):
                own = [f for f in self.files if re.search(rf"(seg|atlas)-{match[1]}_.*dseg\.", f.base)]
                table = next((f for f in own if f.suffix == ".tsv"), None)
                images = [f for f in own if f.base.endswith(("dseg.nii", "dseg.nii.gz"))]
                if image := next((f for f in images if "MNI" in f.base or "space-" not in f.base), None):
                    return read_label_image(image, table)
                return read_region_table(table) if table else None
        except InputError as error:
            self.unreadable["the atlas"] = str(error)
        return None

    def _from_dpabi(self, entry: Entry, column: str) -> float:
        listed = self._listed.get((column, entry.subject))
        return max(listed, key=lambda pair: _shared_folders(pair[0], entry.file))[1] if listed else np.nan

    def _about(self, entry: Entry, ending: str | tuple[str, ...]) -> list[File]:
        """The scan's own sidecars; else those it inherits, or those of the runs that it joins."""
        scored = []
        for file in self._by_subject.get(entry.subject, []) + self._by_subject.get("", []):
            entities = entities_of(file.base)
            agrees = all(entry.entities.get(key, value) == value for key, value in entities.items())
            if file.name.endswith(ending) and agrees:
                closeness = (entry.subject in file.base, _shared_folders(file, entry.file))
                scored.append(((*closeness, entities == entry.entities), file))
        scored.sort(key=lambda pair: pair[0], reverse=True)
        # Any JSON may lack the TR, so all are tried in turn; a table would be counted twice.
        return [file for score, file in scored if ending == ".json" or score == scored[0][0]]

    def _quality(self, entry: Entry, column: str) -> list[float]:
        files = [file for file in self._about(entry, ("_qc.tsv", "_qc.csv")) if entry.subject in file.base]
        values = to_numbers([cell for file in files for cell in self._column(file, column)])[0]
        return values[np.isfinite(values)].tolist()

    def _column(self, file: File, name: str) -> list[str]:
        try:
            table = read_table(file)
        except InputError as error:
            self.unreadable[file.name] = str(error)
            return []
        return [] if (column := find_column(table, name)) is None else table[column].tolist()

    def _beside(self, entry: Entry, base: str) -> File | None:
        name = entry.file.name.removesuffix(entry.file.base) + base
        return next((file for file in self.files if file.name == name), None)


def _shared_folders(one: File, other: File) -> int:
    return len(posixpath.commonpath([one.name.lstrip("/"), other.name.lstrip("/")]))
