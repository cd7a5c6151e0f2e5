"""The flags that choose the settings: a preset, and one flag for each setting that overrides it."""

import argparse
from dataclasses import replace
from typing import Any

from fusionlib.classifiers.registry import CLASSIFIERS
from fusionlib.connectivity.views import VIEWS
from fusionlib.settings import PRESETS, Settings


def number_or_auto(word: str) -> float | None:
    return None if word == "auto" else float(word)


def comma_list(word: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in word.split(",") if item.strip())


_FLAGS: dict[str, dict[str, Any]] = {
    "alpha": {"type": float, "metavar": "X", "help": "pull of a subject toward its group's template"},
    "beta": {"type": float, "metavar": "X", "help": "pull toward near subjects, and push from far ones"},
    "neighbours": {"type": int, "metavar": "K", "help": "how many subjects count as near, and as far"},
    "mass": {"type": number_or_auto, "metavar": "X", "help": "each row's sum; 'auto' is regions / 14"},
    "max_iter": {"type": int, "metavar": "N", "help": "the most iterations of the solver"},
    "tol": {"type": float, "metavar": "X", "help": "stop at a relative step below this"},
    "C": {"type": number_or_auto, "metavar": "X", "help": "how closely the classifier fits, or 'auto'"},
    "views": {"type": comma_list, "metavar": "A,B", "help": f"any of {', '.join(VIEWS)}"},
    "classifier": {"choices": tuple(CLASSIFIERS), "help": "l1 is the sparse SVM, l2 is ridge"},
}


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "A preset, and any changes to it.")
    group.add_argument("--preset", choices=tuple(PRESETS), help="default: paper")
    for name, details in _FLAGS.items():
        # Left out when not given, since None means "auto".
        group.add_argument(_flag(name), dest=name, default=argparse.SUPPRESS, **details)


def settings_from_options(args: argparse.Namespace, default: Settings = PRESETS["paper"]) -> Settings:
    """The chosen preset, or else `default`, with the changes that the other flags make."""
    changes = {name: getattr(args, name) for name in _FLAGS if name in args}
    return replace(PRESETS.get(args.preset, default), **changes)


def settings_as_words(settings: Settings) -> list[str]:
    """The command-line words that choose these settings."""

    def changes(preset: str) -> list[str]:
        return [name for name in _FLAGS if getattr(settings, name) != getattr(PRESETS[preset], name)]

    nearest = min(PRESETS, key=lambda preset: len(changes(preset)))
    words = ["--preset", nearest]
    for name in changes(nearest):
        value = getattr(settings, name)
        words += [
            _flag(name),
            "auto" if value is None else ",".join(value) if name == "views" else str(value),
        ]
    return words


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
