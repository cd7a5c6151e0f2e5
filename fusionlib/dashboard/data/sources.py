"""Where the files come from: an upload, a path on this computer, or the ABIDE download."""

from functools import partial
from typing import Any

import streamlit as st

from fusionlib.dashboard.data.draft import Draft
from fusionlib.dashboard.data.uploads import Uploads
from fusionlib.dashboard.session import current_workspace
from fusionlib.dashboard.state.jobs import Job
from fusionlib.dashboard.state.policy import policy
from fusionlib.dashboard.widgets.inputs import mirror
from fusionlib.dashboard.widgets.progress import watch_job
from fusionlib.dashboard.widgets.text import escape
from fusionlib.datasets import abide
from fusionlib.io.formats.registry import FORMATS
from fusionlib.wording import short_list

FILES, FOLDER, PATH, ABIDE = "Upload files", "Upload a folder", "Local path", "Download ABIDE"
REPLACE, ADD = "Replace them", "Add to them"


def allowed_sources() -> list[str]:
    sources = [FILES, FOLDER] if policy().uploads else []
    if policy().local_paths:
        sources.append(PATH)
    return sources


def current_draft(key: str) -> Draft | None:
    return st.session_state.get(f"{key}_draft")


def start_draft(key: str, data: Any, **answers: Any) -> None:
    """Begin again with other files, or with none."""
    # The last files' extraction would hold up every other job, with no Cancel in sight.
    if job := current_workspace().held.pop(f"{key}_job", None):
        job.cancel()
    st.session_state[f"{key}_draft"] = Draft(data, **answers) if data else None


def reopen_draft(key: str, path: str, answers: dict[str, Any]) -> None:
    start_draft(key, path, **answers)
    st.session_state[f"{key}_draft"].extract_at_once = True


def held_draft(key: str) -> Draft | None:
    """As `current_draft`, but after a refresh it carries on from the draft that the workspace holds."""
    if f"{key}_draft" not in st.session_state:
        held = current_workspace().held.get(f"{key}_draft")
        hold_draft(key, held and held.copy())
        if held and isinstance(held.data, str):
            st.session_state[f"{key}_path"] = held.data
    return current_draft(key)


def hold_draft(key: str, draft: Draft | None) -> None:
    st.session_state[f"{key}_draft"] = current_workspace().held[f"{key}_draft"] = draft


def source_widget(key: str, source: str) -> None:
    if source == ABIDE:
        _abide(key)
    elif source == PATH:
        with (
            st.form(f"{key}_path_form", border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            path = st.text_input(
                "A folder, a zip or one stacked file on this computer",
                key=f"{key}_path",
                persist_state="session",
            )
            if st.form_submit_button("Read"):
                start_draft(key, path.strip().strip("\"'"))
    else:
        _uploader(key, is_folder=source == FOLDER)


def _uploader(key: str, is_folder: bool) -> None:
    widget = f"{key}_{'folder' if is_folder else 'files'}"
    uploads = st.session_state.setdefault(f"{widget}_uploads", Uploads())

    def restart() -> None:
        files, asked = uploads.resolve()
        if any(number not in uploads.replaces for number in asked):
            files = []
        start_draft(key, files[0] if len(files) == 1 else files)

    def uploaded() -> None:
        uploads.update(st.session_state[widget])
        restart()

    def answered(number: int, choice: str) -> None:
        uploads.replaces[number] = choice == REPLACE
        restart()

    held = st.file_uploader(
        "Region time series, connectivity matrices or preprocessed images: "
        + ("a folder of them" if is_folder else "a zip, or the files with a participants table"),
        accept_multiple_files="directory" if is_folder else True,
        key=widget,
        on_change=uploaded,
        help="\n".join(
            f"- **{file_format.title}**: {escape(file_format.description)}"
            for file_format in FORMATS.values()
        ),
    )
    uploads.update(held)  # the uploader is emptied when it leaves the page
    files, asked = uploads.resolve()
    for number in asked:
        mirror(
            st.segmented_control,
            f"Does {escape(uploads.title(number))} replace the files before it, or belong with them?",
            f"{widget}_replaces_{number}",
            {True: REPLACE, False: ADD}.get(uploads.replaces.get(number)),
            partial(answered, number),
            options=[REPLACE, ADD],
            required=True,
        )
    read = {file.file_id for file in files}
    if superseded := [file.name for file in held if file.file_id not in read]:
        st.caption(f"Replaced by a later upload, and not read: {escape(short_list(superseded))}.")


def _abide(key: str) -> None:
    held = current_workspace().held
    job = held.get("download_job")
    if job and job.state == "done":
        start_draft(key, **held.pop("download_job").result)
        job = None
    is_busy = job is not None and job.active

    def start() -> None:
        download = partial(abide.download_abide, st.session_state[f"{key}_sites"])
        held["download_job"] = Job("Downloading ABIDE", download)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        sites = st.multiselect(
            "Sites",
            abide.SITES,
            abide.SITES[:1],
            key=f"{key}_sites",
            disabled=is_busy,
            persist_state="session",
        )
        st.button(
            "Download", type="primary", disabled=is_busy or not sites, key=f"{key}_download", on_click=start
        )
    st.caption(
        f"{abide.TERMS} Downloading contacts the project's public server, sends none of your data, "
        f"and saves about 0.2 MB a subject in {escape(abide.nilearn_folder())}."
    )
    st.caption(abide.SELECTION)
    watch_job(job)
