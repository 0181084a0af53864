"""A job array of participants and a dependent group job, written for one dataset."""

import math
import shlex
import sys
from dataclasses import asdict
from pathlib import Path

from simspace.errors import UsageError
from simspace.io.files import write_json, write_text
from simspace.io.ownership import check_replaceable, refuse_to_replace
from simspace.running.memory import group_need
from simspace.running.planning import Agenda
from simspace.running.shares import Resources, Share

_ARRAY_LIMIT = 1000
"""Slurm's default MaxArraySize is 1001. Past this, each task takes several participants."""
_MEMORY_MARGIN = 1.25
"""Slurm kills a job that exceeds its request, which is only an estimate."""
_LEAST_GROUP_BYTES = 2**30
_FILES = ("settings.json", "participants.sbatch", "group.sbatch", "submit.sh")

_PARTICIPANTS = """#!/bin/bash
#SBATCH --job-name=simspace-participants
#SBATCH --cpus-per-task={threads}
#SBATCH --mem={megabytes}M
#SBATCH --array=1-{n_tasks}
#SBATCH --output=participant-%a.log
set -euo pipefail
read -ra labels < <(sed -n "${{SLURM_ARRAY_TASK_ID}}p" {labels_file})
exec {command} --participant-label "${{labels[@]}}"
"""
_GROUP = """#!/bin/bash
#SBATCH --job-name=simspace-group
#SBATCH --cpus-per-task={threads}
#SBATCH --mem={megabytes}M
#SBATCH --output=group.log
set -euo pipefail
exec {command}
"""
_SUBMIT = """#!/bin/bash
# Further arguments go to sbatch, such as --account, --partition or --time.
set -euo pipefail
cd "$(dirname "$0")"
array=$(sbatch --parsable "$@" participants.sbatch)
after="afterok:${array%%;*}"
group=$(sbatch --parsable --dependency="$after" --kill-on-invalid-dep=yes "$@" group.sbatch)
echo "participants: $array"
echo "group: $group"
"""


def write_slurm_scripts(folder: Path, agenda: Agenda, resources: Resources, share: Share) -> Path:
    """Write the scripts, and return the one that submits them."""
    order = agenda.order
    previews = agenda.survey.previews
    if not previews:
        raise UsageError("No participant's images are here. Run group without --write-slurm.")
    check_replaceable(folder / name for name in _FILES)
    labels_file = folder / "participants.txt"
    if labels_file.exists() and not (folder / "settings.json").exists():  # ours come together
        refuse_to_replace([labels_file])
    threads = resources.threads or 1
    config = write_json(folder / "settings.json", asdict(order.settings))

    def command(level: str, megabytes: int) -> str:
        words = [sys.executable, "-m", "simspace", order.root, order.output, level]
        words += ["--config-file", config, "--nprocs", threads, "--mem", f"{megabytes}M"]
        if resources.keep_work:
            words += ["--work-dir", resources.work]
        return shlex.join(map(str, words))

    participants = list(previews)
    n_tasks = min(len(participants), _ARRAY_LIMIT)
    rows = [" ".join(participants[task::n_tasks]) + "\n" for task in range(n_tasks)]
    write_text(labels_file, "".join(rows))
    for_one = _request(share.memory, resources)
    array = _PARTICIPANTS.format(
        threads=threads,
        megabytes=for_one,
        n_tasks=n_tasks,
        labels_file=shlex.quote(str(labels_file)),
        command=command("participant", for_one),
    )
    write_text(folder / "participants.sbatch", array)

    # The group job also computes anyone who has gone out of date.
    group_bytes = group_need(agenda.group_size, order.settings).on(threads)
    for_group = max(for_one, _request(group_bytes, resources, least=_LEAST_GROUP_BYTES))
    group = _GROUP.format(threads=threads, megabytes=for_group, command=command("group", for_group))
    write_text(folder / "group.sbatch", group)

    submit = write_text(folder / "submit.sh", _SUBMIT)
    submit.chmod(0o755)
    return submit


def _request(need: int, resources: Resources, least: int = 0) -> int:
    """In megabytes. The margin stays within --mem; a group may need more than this machine has."""
    with_margin = min(max(_MEMORY_MARGIN * need, least), resources.memory)
    return math.ceil(max(need, with_margin) / 2**20)
