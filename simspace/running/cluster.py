"""Running jobs' graphs together, through one of Nipype's cluster plugins."""

import contextlib
import getpass
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simspace.errors import SimspaceError, UsageError
from simspace.progress import LOG, Step
from simspace.running.graphs import build_graph, failure_in, prepare
from simspace.running.jobs import Job
from simspace.running.plugins import SCHEDULERS, Plugin
from simspace.running.shares import Resources, Share
from simspace.stopping import before_stopping

_SECONDS_TO_CANCEL = 1


def run_on_cluster(
    jobs: Sequence[Job], plugin: Plugin, resources: Resources, share: Share
) -> dict[str, SimspaceError]:
    """Submit each node as a job of the scheduler, and return the failures by owner."""
    from simspace.interfaces.offline import engine

    os.environ.setdefault("LOGNAME", getpass.getuser())  # Nipype names its jobs with it
    graphs = {job.owner: build_graph(job, share) for job in jobs}
    workflow = engine.Workflow(f"submitted_{jobs[0].fingerprint}")
    workflow.add_nodes(graphs.values())
    folder = resources.work / workflow.name
    runner = _runner(plugin, folder)
    prepare(workflow, resources.work)
    if plugin.name in SCHEDULERS:
        # Nipype quotes no path in its commands and scripts, so it gets only relative ones.
        workflow.base_dir = "."
    LOG.info("Submitting the steps to %s", plugin.name)
    try:
        with contextlib.chdir(resources.work), Step(f"jobs on {plugin.name}"):
            workflow.run(runner)
    except SimspaceError as rejection:
        return {job.owner: rejection for job in jobs if not job.is_done()}
    except Exception as error:
        lost = f"{plugin.name} lost a job, or could not start it. The logs are in {folder}."
        return {
            job.owner: failure_in(job, folder / graphs[job.owner].name, error, otherwise=lost)
            for job in jobs
            if not job.is_done()
        }
    if not resources.keep_work:
        shutil.rmtree(folder, ignore_errors=True)
    return {}


def _runner(plugin: Plugin, folder: Path) -> Any:
    from nipype.pipeline import plugins

    base = getattr(plugins, f"{plugin.name}Plugin")
    if plugin.name in SCHEDULERS:
        return type(base.__name__, (_Submitter, base), {})(plugin, folder)
    try:
        return base(plugin_args=plugin.args)
    except ImportError as error:
        raise UsageError(f"--use-plugin {plugin.name}: {error}") from None


class _Submitter:
    """Adds what Nipype's batch plugins lack: resources, noticing a rejection, and cancelling."""

    _template: str
    _pending: dict[Any, str]
    """By the scheduler's job number."""

    def __init__(self, plugin: Plugin, folder: Path) -> None:
        self._plugin = plugin
        self._option = SCHEDULERS[plugin.name].option
        self._complaints = folder / "submission.log"
        others = {name: value for name, value in plugin.args.items() if name != self._option}
        super().__init__(plugin_args=others)  # type: ignore[call-arg]
        self._header = self._template.strip()
        self._template = f"{self._header}\ncd {shlex.quote(str(folder.parent))}"

    def run(self, *args: Any, **kwargs: Any) -> Any:
        with before_stopping(self._cancel):
            return super().run(*args, **kwargs)  # type: ignore[misc]

    def _cancel(self) -> None:
        """A slow scheduler's program is left to finish after we have gone."""
        if numbers := list(map(str, self._pending)):
            command = [SCHEDULERS[self._plugin.name].cancel, *numbers]
            quiet = subprocess.DEVNULL
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                subprocess.Popen(command, stdout=quiet, stderr=quiet).wait(_SECONDS_TO_CANCEL)

    def _submit_batchtask(self, scriptfile: str, node: Any) -> Any:
        arguments = self._plugin.submit_arguments(node.n_procs, node.mem_gb, self._header)
        # Nipype ignores the program's exit status and discards its complaint, but uses a shell.
        redirection = f"2>{self._complaints.parent.name}/{self._complaints.name}"
        node.plugin_args = {self._option: f"{arguments} {redirection}"}
        task = None
        with contextlib.suppress(LookupError, AttributeError, ValueError, OSError):  # no job number
            task = super()._submit_batchtask(scriptfile, node)  # type: ignore[misc]
        if not task:
            reason = self._complaints.read_text(errors="replace").strip() or "it gave no reason"
            raise SimspaceError(
                f"{self._plugin.name} rejected a job: {reason.rstrip('.')}. Check {self._option} "
                "in the plugin's file."
            )
        return task
