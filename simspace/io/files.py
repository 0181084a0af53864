"""Finding, fingerprinting and atomically writing files."""

import hashlib
import json
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from simspace.errors import DataError, MissingInputError
from simspace.limits import MAX_ARRAY_BYTES, MAX_TABLE_BYTES

_HASHED_WHOLE = 8 * 2**20
"""Bytes up to which reading a whole file takes no noticeable time."""
_HASHED_ENDS = 64 * 2**10
"""Bytes read from each end of a larger file."""
_CHUNK_BYTES = 2**20
_CLOCK_STEP = 2
"""Seconds within which a file system may give two edits the same time."""
_DIGEST_LENGTH = 20
"""Hexadecimal digits: too many for two inputs to share by chance."""
_EXTENSION = re.compile(r"(\.(dlabel|dscalar|dtseries|label|func|shape|surf))?\.\w+(\.gz)?$")


def existing(path: str | Path) -> Path:
    file = Path(path)
    if file.is_symlink() and not file.exists():
        raise MissingInputError(
            f"{file} is a link whose content is absent. Fetch it with `datalad get`."
        )
    if not file.is_file():
        raise MissingInputError(f"{file} does not exist, or is not a file. Check the path.")
    if not os.access(file, os.R_OK):
        raise MissingInputError(f"{file} cannot be read. Check its permissions.")
    return file


def stem(path: str | Path) -> str:
    """The file's name without its extension, which may have several parts."""
    return _EXTENSION.sub("", Path(path).name)


def entity(path: str | Path, key: str) -> str | None:
    """The value of one key-value pair in any file's name, BIDS or not."""
    found = re.search(rf"(?:^|_){key}-([^\W_]+)", Path(path).name)
    return found[1] if found else None


def is_aroma(path: str | Path) -> bool:
    """Whether an image's name says that ICA-AROMA has denoised it."""
    description = entity(path, "desc") or entity(path, "variant")
    return description in ("smoothAROMAnonaggr", "nonaggrDenoised")


def read_text(path: str | Path) -> str:
    file = existing(path)
    if file.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{file} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def check_array_bytes(path: str | os.PathLike, n_bytes: int) -> None:
    if n_bytes > MAX_ARRAY_BYTES:
        raise DataError(
            f"{path} holds over {MAX_ARRAY_BYTES // 10**9} GB of arrays, the limit. Save a file "
            "for each participant, or fewer regions or features."
        )


def damaged_arrays(path: str | os.PathLike, error: Exception) -> DataError:
    return DataError(
        f"{path} is not a whole file of plain arrays ({error}). Save it again, as numbers and "
        "text; pickled objects are never read."
    )


def read_json(path: str | Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise DataError(f"{path} is not valid JSON ({error}). Correct that line.") from None
    if not isinstance(content, dict):
        raise DataError(f"{path} must hold one JSON object, in braces.")
    return content


def json_or_nothing(path: Path) -> dict[str, Any]:
    """Of a file of our own, which may be absent or damaged."""
    try:
        return read_json(path)
    except (DataError, MissingInputError):
        return {}


def digest(path: str | Path) -> str:
    """Changes when the content does. A large file is known by its size, its ends and a checksum."""
    file = existing(path)
    size = file.stat().st_size
    with file.open("rb") as stream:
        if size <= _HASHED_WHOLE:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:_DIGEST_LENGTH]
        ends = stream.read(_HASHED_ENDS)
        stream.seek(-_HASHED_ENDS, os.SEEK_END)
        ends += stream.read()
    checksum = 0 if file.suffix == ".gz" else _checksum(file)  # gzip ends with its own
    return hashlib.sha256(ends + f"{size} {checksum}".encode()).hexdigest()[:_DIGEST_LENGTH]


def _checksum(file: Path) -> int:
    """Remembered until the file's change time moves, which no copy or edit can prevent."""
    from isal.isal_zlib import crc32

    status = file.stat()
    state = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    with suppress(OSError, RuntimeError, ValueError):
        *then, checksum = json.loads(_memo_of(file).read_text())
        if then == state:
            return checksum
    has_settled = time.time() - status.st_ctime > _CLOCK_STEP
    checksum = 0
    with file.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            checksum = crc32(chunk, checksum)
    if has_settled:
        with suppress(OSError, RuntimeError):  # a container may have no home, or a read-only one
            write_json(_memo_of(file), [*state, checksum])
    return checksum


def _memo_of(file: Path) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "simspace" / "checksums" / fingerprint(str(file.resolve()))


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_DIGEST_LENGTH]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden file to write, which takes the name `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> Path:
    with atomic(path) as partial:
        partial.write_bytes(content)
    return path


def write_text(path: Path, text: str) -> Path:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")
    return path


def write_json(path: Path, content: Any) -> Path:
    return write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
