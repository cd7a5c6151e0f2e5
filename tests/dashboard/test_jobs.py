import threading

import pytest

from fusionlib.dashboard.state import jobs
from fusionlib.dashboard.state.jobs import Job
from fusionlib.errors import InputError


class Gate:
    """Work that reports, waits to be let through, and reports again."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, report):
        report(1, 4, "a quarter")
        self.reached.set()
        self.opened.wait(60)
        report(2, 4)
        return "all"


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.opened.set()
    assert Job("Drain", lambda report: None).wait(60)


def test_progress_and_partial_result_show_while_running(gate):
    job = Job("Work", gate)
    assert gate.reached.wait(60)
    assert (job.state, job.fraction, job.partial) == ("running", 0.25, "a quarter")
    gate.opened.set()
    assert job.wait(60)
    assert (job.state, job.result) == ("done", "all")


def test_time_left_follows_the_pace(gate, monkeypatch):
    clock = iter([100.0, 110.0, 115.0])
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
        job = Job("Work", gate)
        assert gate.reached.wait(60)
        assert job.seconds_left == 25


def test_cancelling_stops_running_work_and_skips_queued_work(gate):
    ran = []
    running, queued, last = Job("A", gate), Job("B", ran.append), Job("C", lambda report: 3)
    assert gate.reached.wait(60)
    assert (last.state, last.jobs_ahead) == ("queued", 2)
    queued.cancel()
    running.cancel()
    assert last.jobs_ahead == 1
    gate.opened.set()
    assert last.wait(60)
    assert [job.state for job in (running, queued, last)] == ["cancelled", "cancelled", "done"]
    assert running.result is None and not ran


@pytest.mark.parametrize(
    ("error", "message"), [(InputError("Too few."), "Too few."), (MemoryError("/private"), "MemoryError")]
)
def test_a_failure_is_a_message_and_the_next_job_runs(error, message):
    def fail(report):
        raise error

    failed, following = Job("A", fail), Job("B", lambda report: 2)
    assert following.wait(60) and following.result == 2
    assert failed.state == "failed" and message in failed.error and "/private" not in failed.error


def test_capped_jobs_have_a_short_queue_and_a_time_limit(gate, monkeypatch):
    first = Job("First", gate, capped=True)
    assert gate.reached.wait(60)
    for _ in range(jobs.CLASSROOM_JOBS - 1):
        Job("Next", lambda report: None, capped=True)
    with pytest.raises(InputError, match="Try again"):
        Job("One too many", lambda report: None, capped=True)
    monkeypatch.setattr(jobs, "CLASSROOM_SECONDS", -1)
    gate.opened.set()
    assert first.wait(60)
    assert first.state == "failed" and "stops a job" in first.error
