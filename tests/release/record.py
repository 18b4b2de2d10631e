"""Record the pins from a checkout of the release: `python tests/release/record.py CHECKOUT`."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).resolve().parent


def write(name, entries):
    """Compact JSON, with a line for each entry."""
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'), allow_nan=False)}"
        for key, value in entries.items()
    )
    (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main(checkout):
    # The package comes from the release, and the cases from this repository.
    sys.path[0] = str(checkout)
    package = import_module("validity")
    if not Path(package.__file__).is_relative_to(checkout):
        sys.exit(f"{checkout} holds no validity package.")
    sys.path[0] = str(HERE.parents[1])
    os.environ["RECORDING_THE_RELEASE"] = "1"
    from tests.release import cases
    from tests.release.interface import interface

    for part, entries in interface().items():
        write(f"{part}.json", entries)
    write("numbers.json", {name: cases.pins(name) for name in cases.CASES | cases.BAYES_CASES})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
