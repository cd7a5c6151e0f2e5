"""Writing a file so that it is either whole or untouched."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fusionlib.errors import InputError

# A path, or an open binary file such as an upload.
Place = str | os.PathLike[str] | IO[bytes]


@contextmanager
def atomic(place: Place) -> Iterator[IO[bytes]]:
    """A stream whose content takes the path's place only once it is complete."""
    if not isinstance(place, str | os.PathLike):
        yield place
        return
    path = Path(place).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: give the name of a file, in a folder that exists.")
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
