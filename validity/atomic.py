"""Writing a file whole or not at all."""

import os
import uuid
from pathlib import Path

from validity.errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    """Write beside `path`, then rename, so that a failure leaves what was there."""
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}.") from error
