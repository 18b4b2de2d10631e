"""A text file as UTF-8 bytes, whatever its compression and its named encoding."""

import bz2
import gzip
import lzma
import mmap
import re
import zipfile
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from validity import limits
from validity.errors import InputError

Bytes = bytes | bytearray | mmap.mmap

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_TAIL_BYTES = 1 << 18
_TOO_LARGE = "Save the columns that you need as Parquet."
ENCODING_REMEDY = (
    "Name its encoding with --encoding, such as cp1252 or utf-16, or save it as UTF-8."
)


def utf8(data: Bytes, encoding: str | None) -> Bytes:
    """The text. Its bytes are checked only when they are decoded, or parsed by Arrow."""
    if encoding is not None:
        data = str(data, encoding).encode()
    if (null := data.find(b"\0")) >= 0:
        line = 1 + bytes(data[:null]).count(b"\n")
        raise InputError(
            f"The file has null bytes, first on line {line:,}, so it is not "
            f"{encoding or 'UTF-8'} text. {ENCODING_REMEDY}"
        )
    return data


def lines(data: Bytes, start: int = 0) -> Iterator[re.Match[bytes]]:
    return _LINE.finditer(data, start or 3 * (data[:3] == BOM_UTF8))


def end_of(count: int, data: Bytes, start: int = 0) -> int:
    """Where the next `count` lines end."""
    return max((line.end() for line in islice(lines(data, start), count)), default=start)


def last_lines(data: Bytes, start: int) -> list[re.Match[bytes]]:
    """The whole lines in the last part of the text from `start`."""
    cut = len(data) - _TAIL_BYTES
    return list(lines(data, start)) if cut <= start else list(lines(data, cut))[1:]


def _zip_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if len(names) != 1:
            raise InputError(f"{path.name!r} must hold one file, not {len(names)}. Unzip it.")
        return archive.open(names[0])


OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _zip_member,
}


def uncompressed(path: Path, suffix: str) -> Bytes:
    size = path.stat().st_size
    limits.at_most(limits.FILE_BYTES, size, "bytes in the file", _TOO_LARGE)
    if suffix not in OPENERS:
        # A copy of a large file would take a third as long as parsing it.
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    data = bytearray()
    with OPENERS[suffix](path) as file:
        while block := file.read(1 << 22):
            data += block
            limits.at_most(limits.FILE_BYTES, len(data), "or more bytes of text", _TOO_LARGE)
    return data
