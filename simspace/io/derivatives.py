"""The output folder: a BIDS derivative in which only finished results have a manifest."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simspace.errors import CannotCreateError, DataError, UsageError
from simspace.io.files import atomic, digest, read_json, write_json, write_text
from simspace.version import __version__

GROUP = "group"
_UNNAMED_IN_BIDS = (
    "*.html", "atlases", "figures", "group", "logs", "*_accuracy.*", "*_classification.*",
    "*_manifest.json", "*_patterns.*", "*_peaks.*", "*_quality.*", "*_regions.*",
    "*_searchlight.*", "*_similarity.*", "*_spheres.*", "*_statmap.*",
)  # fmt: skip


def check_output_folder(output: Path, inputs: Sequence[Path]) -> None:
    """Refuse a folder in which our files would overwrite or mix with someone else's."""
    target = output.resolve()
    for source in (folder.resolve() for folder in inputs):
        inside = target.relative_to(source).parts if target.is_relative_to(source) else None
        if inside == () or (inside and inside[0].startswith("sub-")):
            raise UsageError(
                f"The output folder {output} is the input folder, or part of its data. Choose "
                f"another, such as {source / 'derivatives' / 'simspace'}."
            )
    if (description := output / "dataset_description.json").exists():
        makers = read_json(description).get("GeneratedBy") or [{}]
        if not isinstance(makers, list) or makers[0].get("Name") != "simspace":
            raise CannotCreateError(f"{output} holds another dataset. Choose a new output folder.")


def start_output_folder(output: Path, settings: dict[str, Any]) -> None:
    try:
        output.mkdir(parents=True, exist_ok=True)
        write_text(output / ".bidsignore", "\n".join(_UNNAMED_IN_BIDS) + "\n")
    except (PermissionError, FileExistsError, NotADirectoryError, FileNotFoundError) as error:
        raise CannotCreateError(
            f"Cannot write to {output} ({error.strerror}). Choose another output folder."
        ) from None
    description = {
        "Name": "simspace: similarity spaces across people",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "simspace", "Version": __version__}],
    }
    write_json(output / "dataset_description.json", description)
    write_json(output / "logs" / "settings.json", settings)


@dataclass(frozen=True)
class Publication:
    """The results of one participant, or of the group, for one task."""

    output: Path
    owner: str
    task: str = ""

    @classmethod
    def found_in(cls, output: Path, pattern: str) -> list["Publication"]:
        """The finished publications whose owner matches, from the oldest."""
        manifests = sorted(
            output.glob(f"{pattern}/**/*_manifest.json"), key=lambda m: m.stat().st_mtime
        )
        return [cls(output, r["owner"], r["task"]) for r in map(read_json, manifests)]

    @property
    def page(self) -> Path:
        return self.output / f"{self.owner}.html"

    def path(self, name: str, kind: str = "func") -> Path:
        folder = self.output / self.owner / ("" if (self.owner, kind) == (GROUP, "func") else kind)
        return folder / "_".join([self.owner, *[f"task-{self.task}"] * bool(self.task), name])

    def record(self) -> dict[str, Any]:
        """The manifest, or nothing unless every file that it lists is whole."""
        if not (manifest := self.path("manifest.json")).exists():
            return {}
        try:
            record = read_json(manifest)
            whole = all(
                (self.output / name).stat().st_size == size
                for name, size in record["files"].items()
            )
        except (DataError, KeyError, FileNotFoundError):
            return {}
        return record if whole else {}

    def is_current(self, fingerprint: str) -> bool:
        record = self.record()
        same = record.get("fingerprint") == fingerprint
        return same and self.page.exists() and record["page"] == digest(self.page)

    def results(self) -> list[str]:
        names = self.record().get("files", {})
        return [str(self.output / name) for name in names if not name.endswith(".svg")]

    def publish(
        self,
        results: Sequence[str],
        figures: Sequence[str],
        page: str,
        citations: Sequence[str],
        record: dict[str, Any],
    ) -> Path:
        """Replace the earlier results. The manifest goes first and comes back last."""
        manifest, pending = (
            self.path("manifest.json"),
            self.path("manifest.json").with_name(f".{self.path('pending').name}"),
        )
        # Results that are published already, as under --reports-only, stay where they are.
        targets = {
            s: Path(s) if Path(s).parent == manifest.parent else self.path(Path(s).name)
            for s in results
        }
        targets |= {source: self.path(Path(source).name, "figures") for source in figures}
        names = [str(target.relative_to(self.output)) for target in targets.values()]
        earlier = {name for file in (manifest, pending) if file.exists() for name in _listed(file)}
        write_json(pending, {"files": sorted({*earlier, *names})})
        manifest.unlink(missing_ok=True)
        self.page.unlink(missing_ok=True)
        for stale in (self.output / name for name in earlier - set(names)):
            if stale.resolve().is_relative_to((self.output / self.owner).resolve()):
                stale.unlink(missing_ok=True)
        for leftover in (self.output / self.owner).rglob(f".{self.path('').name}*.partial"):
            leftover.unlink(missing_ok=True)  # from a command that was killed
        extras = {page: self.page}
        if self.owner == GROUP or not (self.output / f"{GROUP}.html").exists():
            extras |= {source: self.output / "logs" / Path(source).name for source in citations}
        for source, target in (targets | extras).items():
            if Path(source) != target:
                with atomic(target) as partial:
                    shutil.copyfile(source, partial)
        sizes = {name: (self.output / name).stat().st_size for name in names}
        identity = {"owner": self.owner, "task": self.task, "page": digest(self.page)}
        write_json(manifest, record | identity | {"files": sizes})
        pending.unlink(missing_ok=True)
        return manifest


def _listed(manifest: Path) -> list[str]:
    try:
        return list(read_json(manifest).get("files", []))
    except DataError:
        return []
