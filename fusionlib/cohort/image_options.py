"""How a cohort's series were made from images. A model keeps this, so that new images are treated alike."""

from dataclasses import asdict, dataclass
from typing import Any

from fusionlib.wording import full_list

_WORDING = {"denoise": "denoising “{}”", "band": "band {}", "radius": "sphere radius {:g} mm"}


@dataclass(frozen=True)
class ImageOptions:
    """The options of `load_cohort` that were in force. Each is None where it did not apply, or is not known."""

    denoise: str | None = None
    band: str | None = None
    radius: float | None = None

    def known(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def cautions(self, new: "ImageOptions") -> list[str]:
        """Where new subjects' series were not made as these training series were, or may not have been."""
        ours, theirs = self.known(), new.known()
        cautions = []
        if differing := [name for name in ours if name in theirs and theirs[name] != ours[name]]:
            cautions.append(
                f"These series were extracted with {_worded(theirs, differing)}, and the training series with "
                f"{_worded(ours, differing)}. That changes connectivity, so extract them alike."
            )
        if unknown := [name for name in ours if name not in theirs]:
            cautions.append(
                f"The training series were extracted with {_worded(ours, unknown)}. "
                "These files do not say whether they were too: check that."
            )
        return cautions


def _worded(options: dict[str, Any], names: list[str]) -> str:
    return full_list([_WORDING[name].format(options[name]) for name in names])
