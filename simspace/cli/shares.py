"""Dividing the cores and the memory among jobs."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from simspace.cli.arguments import Resources
from simspace.cli.jobs import Job
from simspace.errors import UsageError

if TYPE_CHECKING:
    from simspace.stages.preflight import Preview


@dataclass(frozen=True)
class Share:
    """What each job may use, and how many run at once."""

    n_processes: int
    n_threads: int
    memory: int


def participants_share(previews: list["Preview"], resources: Resources) -> Share:
    """As many participants at once as the cores and the memory allow."""
    if not previews:
        return Share(1, 1, 0)

    def need(n_threads: int) -> int:
        return max(
            p.base_bytes + p.bytes_per_thread * min(n_threads, len(p.runs) or 1) for p in previews
        )

    if need(1) > resources.memory:
        raise UsageError(
            f"One participant needs about {need(1) / 2**30:.1f} GB, but only "
            f"{resources.memory / 2**30:.1f} GB is allowed. Raise --mem, or analyse fewer voxels."
        )
    n_threads = resources.threads or 1
    n_processes = max(
        1, min(len(previews), resources.cores // n_threads, resources.memory // need(n_threads))
    )
    if not resources.threads and not resources.plugin:
        n_threads = resources.cores // n_processes
    while n_threads > 1 and n_processes * need(n_threads) > resources.memory:
        n_threads -= 1
    return Share(n_processes, n_threads, need(n_threads))


def group_share(job: Job, resources: Resources) -> Share:
    paths = (job.inputs or {}).get("similarity_files", [])
    memory = 2**30 + 16 * sum(Path(path).stat().st_size for path in paths)
    return Share(1, resources.threads or (1 if resources.plugin else resources.cores), memory)
