"""The flags that choose the settings: a preset, and one flag for each setting that overrides it."""

import argparse
from collections.abc import Callable
from importlib import import_module
from typing import Any


def number_or_auto(word: str) -> float | None:
    return None if word == "auto" else float(word)


def comma_list(word: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in word.split(",") if item.strip())


def key_of(module: str, registry: str) -> Callable[[str], str]:
    """As argparse's `choices`, but the registry is imported only if the flag is given, which keeps help quick."""

    def checked(word: str) -> str:
        names = getattr(import_module(module), registry)
        if word not in names:
            raise argparse.ArgumentTypeError(f"invalid choice: {word!r} (choose from {', '.join(names)})")
        return word

    return checked


_FLAGS: dict[str, dict[str, Any]] = {
    "alpha": {"type": float, "metavar": "X", "help": "pull of a subject toward its group's template"},
    "beta": {"type": float, "metavar": "X", "help": "pull toward near subjects, and push from far ones"},
    "neighbours": {"type": int, "metavar": "K", "help": "how many subjects count as near, and as far"},
    "mass": {"type": number_or_auto, "metavar": "X", "help": "each row's sum; 'auto' is regions / 14"},
    "max_iter": {"type": int, "metavar": "N", "help": "the most iterations of the solver"},
    "tol": {"type": float, "metavar": "X", "help": "stop at a relative step below this"},
    "C": {"type": number_or_auto, "metavar": "X", "help": "how closely the classifier fits, or 'auto'"},
    "views": {"type": comma_list, "metavar": "A,B", "help": "such as full,nearest,log,slow,middle,fast"},
    "classifier": {
        "type": key_of("fusionlib.classifiers", "CLASSIFIERS"),
        "metavar": "NAME",
        "help": "l1 is the sparse SVM, l2 is ridge",
    },
    "centre_by_site": {
        "action": argparse.BooleanOptionalAction,
        "help": "remove each site's training mean first, as is the default",
    },
}


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "A preset, and any changes to it.")
    group.add_argument(
        "--preset",
        type=key_of("fusionlib.settings", "PRESETS"),
        metavar="NAME",
        help="extended (the default), or paper for the method as published",
    )
    for name, details in _FLAGS.items():
        # Left out when not given, since None means "auto".
        group.add_argument("--" + name.replace("_", "-"), dest=name, default=argparse.SUPPRESS, **details)


def changed_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Settings` that were given by flags."""
    return {name: getattr(args, name) for name in _FLAGS if name in args}
