"""Delimited text that Arrow cannot be trusted with, checked and rewritten row by row."""

import csv
import io
import re
from dataclasses import replace
from typing import Any

from validity.errors import InputError
from validity.inputs.files.body import Body
from validity.inputs.numerals import numeral
from validity.results.summary import counted

_QUOTE_REMEDY = "If quotation marks are plain text in this file, use --quote none."


def dialect(separator: str, quote: str | None) -> dict[str, Any]:
    quoting = csv.QUOTE_NONE if quote is None else csv.QUOTE_MINIMAL
    return {
        "delimiter": separator,
        "quotechar": quote,
        "quoting": quoting,
        "skipinitialspace": True,
    }


def evened(body: Body, names: list[str], lines_above: int, trust_quotes: bool) -> Body:
    """The body without blank rows, and with trailing separators as in the header."""
    separator, quote = body.separator, body.quote
    named = max(i for i, name in enumerate(names) if name) + 1
    text = str(body.text, "utf-8")
    if quote is not None and separator != " ":
        # Spaces after a closing quote are harmless, but the strict reader would refuse them.
        text = re.sub(f"{quote} +(?={re.escape(separator)}|[\r\n]|$)", quote, text)
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, strict=True, **dialect(separator, quote))
    out, read = io.StringIO(), 0
    writer = csv.writer(out, lineterminator="\n")
    try:
        for row in reader:
            line, spanned = lines_above + read + 1, lines[read : reader.line_num]
            read = reader.line_num
            if len(spanned) > 1 and not trust_quotes and _are_rows(spanned, separator, named):
                raise InputError(
                    f"A quotation mark on line {line:,} is not closed until line "
                    f"{lines_above + read:,}, so lines that look like rows would be one value. "
                    f"{_QUOTE_REMEDY} If they are one value, use --quote {quote!r}."
                )
            if "".join(row).strip():
                if len(row) < named or "".join(row[len(names) :]).strip():
                    raise InputError(
                        f"Line {line:,} has {counted(len(row), 'field')}, and the header has "
                        f"{named}, so its values cannot be placed. Put quotes around any value "
                        f"with {separator!r} in it, leave out notes below the table with "
                        "--skip-footer, or check that the file is whole."
                    )
                writer.writerow((row + [""] * len(names))[: len(names)])
    except csv.Error as error:
        raise InputError(
            f"A quotation mark on line {lines_above + read + 1:,} is not closed ({error}). "
            + _QUOTE_REMEDY
        ) from error
    data = out.getvalue().encode()
    return replace(body, data=data, start=0, end=len(data), separator=",", quote='"', newlines=True)


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the first line and another are each as wide as a row, with numbers in one place."""
    first, *others = (line.split(separator) for line in lines)

    def numbers(fields: list[str]) -> set[int]:
        return {i for i, field in enumerate(fields) if numeral(field.strip())}

    places = numbers(first)
    return len(first) >= width > 1 and any(
        len(other) >= width and (not places or places & numbers(other)) for other in others
    )
