"""4-D NIfTI images. The loader reads them only as the series that `fusionlib.io.images` extracts."""

from fusionlib.io.formats.record import Format

FORMAT = Format(
    title="4-D NIfTI",
    description="Preprocessed scans in MNI space, as from fMRIPrep, from which the series are extracted.",
)
