"""A folder of Parquet files, as a Dask DataFrame."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from validity.errors import InputError, listing

_SUFFIXES = (".parquet", ".parq", ".pq")


def read_folder(folder: Path, options: Mapping[str, object]) -> tuple[Any, list[Path]]:
    """With the files that it reads. Names that start with . or _ are the writer's own notes."""
    from pyarrow import ArrowException, parquet

    inside = (x.relative_to(folder) for x in sorted(folder.rglob("*")) if x.is_file())
    shown = [folder / x for x in inside if not any(part[0] in "._" for part in x.parts)]
    if not (files := [x for x in shown if x.suffix.lower() in _SUFFIXES]):
        raise InputError(f"There is no file {str(folder)!r}. It is a folder, with no Parquet file.")
    if options:
        flags = (f"--{option.replace('_', '-')}" for option in options)
        raise InputError(
            f"A folder of Parquet files has no use for {listing(flags)}. Leave it out."
        )
    if not find_spec("dask"):
        raise InputError('A folder needs Dask. Run: pip install "discriminant-validity[dask]".')
    schemas = []
    for file in files:
        try:
            schemas.append({x.name: x.type for x in parquet.read_schema(file)})
        except (ArrowException, OSError) as error:
            raise InputError(f"Cannot read {str(file)!r} as Parquet: {error}") from error
        if differing := sorted({name for name, _ in schemas[0].items() ^ schemas[-1].items()}):
            raise InputError(
                f"{str(files[0])!r} and {str(file)!r} differ in their columns or types: "
                f"{listing(differing)}. Write all the files alike."
            )
    from dask import dataframe

    return dataframe.read_parquet([*map(str, files)]), files
