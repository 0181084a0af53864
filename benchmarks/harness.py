"""Timing each contender in a process of its own, with the peak memory of all that it starts."""

import importlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import psutil

SIZES = ("small", "usual", "large")


@dataclass(frozen=True)
class Job:
    """One feature at one size.

    A contender is a command's words, or a function that takes no arguments and does the work. A
    function that returns a float has timed part of its work, and estimated the whole.
    `prepare(folder)` writes the inputs once; `contender(name, folder)` loads them, untimed.
    """

    feature: str
    size: str
    description: str
    contender: Callable
    interfaces: tuple[str, ...] = ("function",)
    peer: str = ""
    prepare: Callable = lambda folder: None
    peer_share: float = 1.0
    """The share of the work that a slow peer is timed on."""
    floors: tuple[str, ...] = field(default=())
    """Further contenders that show a limit, such as inflating the file."""


def command(program, *words):
    return [str(Path(sys.executable).with_name(program)), *map(str, words)]


def node(interface, folder):
    """A call that runs the interface in a fresh Nipype node on every core."""
    from nipype import Node, logging

    logging.getLogger("nipype.workflow").setLevel("ERROR")
    interface.inputs.num_threads = os.cpu_count()
    return lambda: Node(interface, "node", base_dir=tempfile.mkdtemp(dir=folder)).run()


def start_joblib_workers():
    """Before timing a sample, so that their start-up is not multiplied up with it."""
    from joblib import Parallel, delayed

    modules = ("nilearn.decoding", "sklearn.linear_model")
    Parallel(-1)(delayed(_load)(modules) for _ in range(4 * os.cpu_count()))


def _load(modules):
    list(map(importlib.import_module, modules))
    time.sleep(0.3)


def work_inside(job, name, folder):
    """In the child: time a function, or become the command."""
    contender = job.contender(name, folder)
    if isinstance(contender, list):
        print(json.dumps({"started": time.time()}), flush=True)
        os.execv(contender[0], contender)
    # Quick calls are repeated and the best is kept, so that loading compiled code is not counted.
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 2.5:
        start = time.perf_counter()
        estimate = contender()
        seconds.append(estimate if isinstance(estimate, float) else time.perf_counter() - start)
    print(json.dumps({"seconds": min(seconds)}))


def measure(job, name, folder):
    """Seconds and peak megabytes. Pages that forked workers share are counted once."""
    words = [sys.executable, "-m", "benchmarks", "--inside", job.feature, job.size, name, folder]
    with tempfile.TemporaryFile("w+") as log:
        process, peak = psutil.Popen(words, stdout=log, stderr=log), 0
        while True:
            try:
                process.wait(0.1)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, _memory(process))
        ended = time.time()
        log.seek(0)
        lines = log.readlines()
    if process.returncode:
        raise RuntimeError(f"{job.feature}, {name}:\n{''.join(lines[-25:])}")
    reported = json.loads(next(line for line in lines if line.startswith('{"s')))
    return reported.get("seconds") or ended - reported["started"], peak / 1e6


def _memory(process):
    try:
        if not (children := process.children(recursive=True)):
            return process.memory_info().rss
        return sum(member.memory_full_info().pss for member in (process, *children))
    except psutil.Error:
        return 0
