"""What fusionlib raises and warns of."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fusionlib.wording import short_list


class InputError(ValueError):
    """Something that the user can put right. The message gives the cause and the remedy.

    Parameters
    ----------
    message : str
        Every interface shows it as it is.
    """


class Question(InputError):
    """Loading needs an answer. A page shows `choices` in a widget, and the command line names the flag.

    Parameters
    ----------
    prompt : str
        What is unclear.
    option : str
        The argument of `load_cohort` that answers it.
    choices : dict of str to str, or iterable of str, default=()
        The possible answers. They are kept as a dict, with a few words of description for each, or "".
    """

    def __init__(self, prompt: str, option: str, choices: Mapping[str, str] | Iterable[str] = ()) -> None:
        self.prompt, self.option = prompt, option
        self.choices = dict(choices) if isinstance(choices, Mapping) else dict.fromkeys(choices, "")
        super().__init__(self.worded(f"{option}="))

    def worded(self, flag: str) -> str:
        """The question as a message.

        Parameters
        ----------
        flag : str
            How the user gives the answer, such as "--atlas".

        Returns
        -------
        str
        """
        choices = [f"{value!r} ({words})" if words else repr(value) for value, words in self.choices.items()]
        if not choices:
            return f"{self.prompt} Answer with {flag}."
        return f"{self.prompt} Answer with {flag} and one of {short_list(choices, 30)}."

    def __reduce__(self) -> tuple[Any, ...]:
        # An exception is unpickled by calling its class with the message, which this constructor does not take.
        return type(self).__new__, (type(self), *self.args), vars(self)


class FusionlibWarning(UserWarning):
    """The result is not quite what was asked for: a view was dropped, scans were trimmed, or the like.

    Parameters
    ----------
    message : str
        The same sentence is among the result's `notes`.
    """


def warn(notes: Iterable[str]) -> None:
    """Issue each note as a `FusionlibWarning`, from the first line outside this package that led to it."""
    package = str(Path(__file__).parent)
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    for note in notes:
        warnings.warn(note, FusionlibWarning, stacklevel=level)
