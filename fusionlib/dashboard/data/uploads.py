"""Which uploaded files count. The uploader keeps every file it was ever given, also those since corrected."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from streamlit.runtime.uploaded_file_manager import UploadedFile


@dataclass
class Uploads:
    """The uploader's files in the batches in which they arrived, and whether a batch replaces those before.

    A later file always replaces an earlier one of its name, and a later folder an earlier one of its name.
    Another zip or folder may be another study or this study's other group, so the user is asked.
    """

    batches: list[list[UploadedFile]] = field(default_factory=list)
    replaces: dict[int, bool] = field(default_factory=dict)

    def update(self, files: Sequence[UploadedFile]) -> None:
        """Take note of what the uploader now holds."""
        present = {file.file_id for file in files}
        known = {file.file_id for batch in self.batches for file in batch}
        self.batches = [[file for file in batch if file.file_id in present] for batch in self.batches]
        if new := [file for file in files if file.file_id not in known]:
            self.batches.append(new)

    def resolve(self) -> tuple[list[UploadedFile], list[int]]:
        """The files to read, and the batches about which the user is asked."""
        current: list[UploadedFile] = []
        asked = []
        for number, batch in enumerate(self.batches):
            names = {_top_name(file) for file in batch}
            is_new_study = any(_is_whole(file) for file in batch) and names.isdisjoint(
                map(_top_name, current)
            )
            current = [file for file in current if _top_name(file) not in names]
            if is_new_study and current:
                asked.append(number)
                if self.replaces.get(number):
                    current = []
            current += batch
        return current, asked

    def title(self, number: int) -> str:
        return next(_top_name(file) for file in self.batches[number] if _is_whole(file))


def _top_name(file: UploadedFile) -> str:
    return file.name.partition("/")[0]


def _is_whole(file: UploadedFile) -> bool:
    """Whether it is a zip, or came in a folder."""
    return "/" in file.name or file.name.lower().endswith(".zip")
