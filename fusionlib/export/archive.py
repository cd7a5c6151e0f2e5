"""Frozen dataclasses as a zip of .npy arrays and one JSON manifest. Reading one never runs its content."""

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import fields
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from fusionlib.cohort.limits import TooLarge, check_bytes
from fusionlib.errors import InputError
from fusionlib.export.writing import Place, atomic

Saved = TypeVar("Saved")

VERSION = 1
MANIFEST = "manifest.json"
_MAX_MANIFEST_BYTES = 20_000_000


class Archive:
    """A file format for `classes`, each of which may appear in the others' fields."""

    def __init__(self, *classes: type) -> None:
        self._classes = {cls.__name__: cls for cls in classes}

    def write(self, value: object, place: Place) -> None:
        with atomic(place) as stream, zipfile.ZipFile(stream, "w") as archive:
            content = self._encode(value, "", archive)
            manifest = {"format": _format_name(type(value)), "version": VERSION, "content": content}
            archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1))

    def read(self, place: Place, cls: type[Saved], check: Callable[[Saved], None]) -> Saved:
        """`check` raises ValueError if the parts do not fit together."""
        wanted = _format_name(cls)
        if isinstance(place, str | os.PathLike):
            place = name = os.path.expanduser(place)
            if not os.path.isfile(place):
                raise InputError(f"There is no {wanted} at {name}. Check the path.")
        else:
            name = getattr(place, "name", "The file")
        try:
            with zipfile.ZipFile(place) as archive:
                check_bytes(sum(member.file_size for member in archive.infolist()))
                with archive.open(MANIFEST) as stream:
                    manifest = json.loads(stream.read(_MAX_MANIFEST_BYTES))
                if manifest["format"] != wanted:
                    refusal = f"{name} is a {manifest['format']}, not a {wanted}."
                elif manifest["version"] > VERSION:
                    refusal = (
                        f"{name} has format version {manifest['version']}, and this fusionlib reads up to "
                        f"{VERSION}. Upgrade fusionlib to open it."
                    )
                else:
                    value = self._decode(manifest["content"], archive)
                    if not isinstance(value, cls):
                        raise TypeError(f"it holds no {cls.__name__}")
                    check(value)
                    return value
        except TooLarge as error:
            raise TooLarge(f"{name} is too large to open. {error}") from None
        except Exception as error:  # zipfile, json and NumPy have no one error for damaged content
            raise InputError(
                f"{name} is damaged, or is not a {wanted} ({error}). Save or copy it again."
            ) from None
        raise InputError(refusal)

    def _encode(self, value: Any, path: str, archive: zipfile.ZipFile) -> Any:
        def inside(parts: Any) -> dict[str, Any]:
            return {key: self._encode(part, f"{path}/{key}".lstrip("/"), archive) for key, part in parts}

        if isinstance(value, np.ndarray):
            with archive.open(zipfile.ZipInfo(f"{path}.npy"), "w", force_zip64=True) as stream:
                np.save(stream, value.astype(str) if value.dtype == object else value, allow_pickle=False)
            return {"array": f"{path}.npy"}
        if type(value) in self._classes.values():
            parts = {field.name: getattr(value, field.name) for field in fields(value)}
            _check_types(type(value), parts)  # or the file could not be opened again
            return {"class": type(value).__name__, "fields": inside(parts.items())}
        if isinstance(value, Mapping):
            return {"mapping": inside(value.items())}
        if isinstance(value, tuple | list):
            items = list(inside(enumerate(value)).values())
            return {"tuple": items} if isinstance(value, tuple) else items
        return value.item() if isinstance(value, np.generic) else value

    def _decode(self, node: Any, archive: zipfile.ZipFile) -> Any:
        match node:
            case {"array": member}:
                with archive.open(member) as stream:
                    array = np.lib.format.read_array(stream, allow_pickle=False)
                    # A member's checksum is tested at its end.
                    if stream.read(1):
                        raise ValueError(f"{member} is longer than its header says")
                return array
            case {"class": name, "fields": parts}:
                cls, values = self._classes[name], self._decode({"mapping": parts}, archive)
                _check_types(cls, values)
                return cls(**values)
            case {"mapping": parts}:
                return {key: self._decode(part, archive) for key, part in parts.items()}
            case {"tuple": items}:
                return tuple(self._decode(items, archive))
            case list():
                return [self._decode(item, archive) for item in node]
        return node


def check_shapes(owner: object, **shapes: tuple[int | None, ...]) -> None:
    """Each named field, if set, has this shape, or holds arrays that do. None stands for any length."""
    for name, shape in shapes.items():
        value = getattr(owner, name)
        parts = (
            value.values()
            if isinstance(value, Mapping)
            else value
            if isinstance(value, tuple | list)
            else [value]
        )
        for array in (part for part in parts if part is not None):
            if array.ndim != len(shape) or any(
                n not in (None, m) for n, m in zip(shape, array.shape, strict=True)
            ):
                raise ValueError(f"{name} has the shape {array.shape}")


def check_finite(*values: Any) -> None:
    if not all(np.isfinite(value).all() for value in values):
        raise ValueError("a number is missing or infinite")


def _format_name(cls: type) -> str:
    return f"fusionlib {cls.__name__.lower()}"


def _check_types(cls: type, values: Mapping[str, Any]) -> None:
    hints = get_type_hints(cls)
    if wrong := [name for name, value in values.items() if not _conforms(value, hints[name])]:
        raise InputError(f"{cls.__name__}.{wrong[0]} has the wrong type")


def _conforms(value: Any, hint: Any) -> bool:
    """Whether a value is what its field's annotation says."""
    value = value.item() if isinstance(value, np.generic) else value
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is np.ndarray:
        (scalar,) = get_args(arguments[1])
        # An index has another width on some computers.
        family = Any if scalar is Any else np.integer if issubclass(scalar, np.integer) else scalar
        return isinstance(value, np.ndarray) and (family is Any or np.issubdtype(value.dtype, family))
    if origin is tuple and isinstance(value, tuple | list):
        return all(_conforms(part, arguments[0]) for part in value)
    if origin is Mapping and isinstance(value, Mapping):
        return all(_conforms(part, arguments[1]) for part in value.values())
    return origin is Any or isinstance(value, int | float if origin is float else origin)
