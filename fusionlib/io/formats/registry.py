"""Every format of this folder, and the questions that the loader puts to all of them."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from fusionlib.io import formats
from fusionlib.io.files import SourceFile
from fusionlib.io.formats.record import Format, Sidecars, Variables
from fusionlib.io.records import RegionArray, ToolName

Answer = TypeVar("Answer")


def _find_formats() -> dict[str, Format]:
    names = [module.name for module in pkgutil.iter_modules(formats.__path__) if module.name != "registry"]
    modules = {name: importlib.import_module(f"{formats.__name__}.{name}") for name in names}
    return {name: module.FORMAT for name, module in modules.items() if hasattr(module, "FORMAT")}


FORMATS = _find_formats()
SUFFIXES = {suffix: record for record in FORMATS.values() for suffix in record.suffixes}
OTHER_FILES = re.compile("|".join(f.other_files for f in FORMATS.values() if f.other_files), re.I)
RESULTS_FOLDER = re.compile(
    "(^|/)({})".format("|".join(f.results_folder for f in FORMATS.values() if f.results_folder)), re.I
)


def suffix_of(name: str) -> str | None:
    """The longest ending of a file's name that a format reads."""
    name = name.lower()
    return max((suffix for suffix in SUFFIXES if name.endswith(suffix.lower())), key=len, default=None)


def format_of(file: SourceFile) -> Format | None:
    suffix = suffix_of(file.name)
    return SUFFIXES[suffix] if suffix else None


def recognise(file: SourceFile) -> str | None:
    """The key of the format that knows a table by its contents."""
    return next((key for key, record in FORMATS.items() if record.recognise and record.recognise(file)), None)


def parse_tool_name(path: str) -> ToolName | None:
    base = path.rpartition("/")[2]
    for record in FORMATS.values():
        if record.parse_name and (name := record.parse_name(base)):
            return name
        if record.parse_path and (name := record.parse_path(path)):
            return name
    return None


def unpack_tool_layout(variables: Variables) -> list[RegionArray] | None:
    layouts = (file_format.unpack(variables) for file_format in FORMATS.values() if file_format.unpack)
    return next((arrays for arrays in layouts if arrays), None)


class AllSidecars:
    """The sidecars of every tool."""

    def __init__(self, files: Sequence[SourceFile]) -> None:
        self.unreadable: dict[str, str] = {}
        self._tools = [f.sidecars(files, self.unreadable) for f in FORMATS.values() if f.sidecars]

    def ask(self, question: Callable[[Sidecars], Answer | None]) -> Answer | None:
        """The answer of the first tool that has one."""
        return next((answer for answer in map(question, self._tools) if answer is not None), None)
