"""Run the stub pipeline in a child process, and inject faults into it.

An injection point follows the work of each step and the commit of each table. The points of a
process are numbered from 0 in the order in which it reaches them.
"""

import itertools
import multiprocessing
import os
import resource
import signal
import time

from m3rec_jobs.orchestration import parent_selection
from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.steps import Step
from tests.support.stub_pipeline import get_stub_code_version, run_stub_step

DELAY_SECONDS = 0.03

_process_context = multiprocessing.get_context("forkserver")
_process_context.set_forkserver_preload([__name__, "m3rec_jobs.orchestration.runner", "pandas"])


def kill_process():
    """Kill the current process without any cleanup."""
    os.kill(os.getpid(), signal.SIGKILL)


def simulate_full_disk():
    """Make every later write that would grow a file fail in the current process."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def inject_delay():
    """Sleep briefly, so that concurrent processes interleave."""
    time.sleep(DELAY_SECONDS)


def start_with_fault(function, *arguments, fault, injection_point=None):
    """Start `function(*arguments)` in a child process, and return the process.

    The child calls `fault` at `injection_point`, or at every point if that is None.
    """
    process = _process_context.Process(
        target=_call_with_fault, args=(function, arguments, fault, injection_point)
    )
    process.start()
    return process


def run_with_fault(function, *arguments, fault, injection_point):
    """Call `start_with_fault`, wait for the process, and assert that it failed."""
    process = start_with_fault(function, *arguments, fault=fault, injection_point=injection_point)
    process.join()
    assert process.exitcode != 0


def _call_with_fault(function, arguments, fault, injection_point):
    point_counter = itertools.count()

    def add_injection_point(method):
        def call_method(*method_arguments):
            result = method(*method_arguments)
            current_point = next(point_counter)
            if injection_point is None or injection_point == current_point:
                fault()
            return result

        return call_method

    Step.run = add_injection_point(run_stub_step)
    PublishedTable.replace_partitions = add_injection_point(PublishedTable.replace_partitions)
    parent_selection.compute_code_version = get_stub_code_version
    function(*arguments)
