"""What `analyse` and `evaluate` work on: a cohort's files or a saved study, and the settings' flags."""

import argparse
from dataclasses import fields, replace
from typing import TYPE_CHECKING

from fusionlib.commands.cohort_options import add_cohort_options, cohort_from_options
from fusionlib.commands.settings_options import add_settings_options, settings_from_options
from fusionlib.errors import InputError
from fusionlib.io.options import LoadOptions

if TYPE_CHECKING:
    from fusionlib.study.study import Study


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "DATA may also be a saved .study file, which brings its own settings."
    add_cohort_options(parser)
    add_settings_options(parser)


def study_from_options(args: argparse.Namespace) -> "Study":
    from fusionlib.export.saving import load_study
    from fusionlib.study.study import STUDY_SUFFIX, Study

    if not args.data[0].lower().endswith(STUDY_SUFFIX):
        return Study(settings=settings_from_options(args), cohort=cohort_from_options(args))
    if len(args.data) > 1 or any(getattr(args, option.name) for option in fields(LoadOptions)):
        raise InputError("A study's cohort is already read, so give it alone, with no options for reading.")
    study = load_study(args.data[0])
    return replace(study, settings=settings_from_options(args, study.settings))
