"""The series that AFNI's 3dNetCorr writes."""

from dataclasses import replace

from fusionlib.io.files import SourceFile
from fusionlib.io.formats.record import Format
from fusionlib.io.formats.text import read_text
from fusionlib.io.records import RegionArray


def read_netts(file: SourceFile) -> list[RegionArray]:
    return [replace(array, regions_in="rows") for array in read_text(file)]


FORMAT = Format(
    title="AFNI",
    description="3dNetCorr's series, with a row for each region.",
    suffixes=(".netts",),
    read=read_netts,
)
