"""What a piece of text stands for: no value, yes or no, or the same label as another."""

import re
import unicodedata
from string import ascii_letters
from typing import Any

# Beside numbers or yes and no, these can only mean "no value". Beside other text they are labels.
NO_VALUE = frozenset(
    ["", ".", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT"]
    + ["NULL", "null", "Null", "(null)"]
    + [f".{letter}" for letter in ascii_letters + "_"]  # Stata's and SAS's kinds of missing value.
)
# These may mean "no value", but a spreadsheet also shows zero as a dash.
PLACEHOLDERS = frozenset(["-", "--", "–", "—", "?", "(blank)", "(missing)"])
# What spreadsheets, in several languages, and databases write for an error or for no value. These
# are never labels. Arrow matches this pattern too, and each of them has one of MARKER_BYTES.
MARKER = (
    r"^(#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я/0_.]+[!?]|#(N/[ABD]|N/A N/A|NV|Н/Д|I/T|GETTING_DATA|Error|Num!)"
    r"|#{3,}|Err:\d{3}|-?1\.#(IND|QNAN)0*|\\N|<NA>|<null>)$"
)
MARKER_BYTES = (b"#", b":", b"\\", b"<")
_MARKER = re.compile(MARKER)

_YES = ("1", "1.0", "true", "t", "yes", "y", "checked", "wahr", "vrai", "verdadero")
_NO = ("0", "0.0", "false", "f", "no", "n", "unchecked", "falsch", "faux", "falso")
_TRUTH = dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0)

# Soft hyphens, zero-width spaces and marks of direction. Joiners stay, as some scripts need them.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_TYPOGRAPHY = str.maketrans("‐‑‒–—−‘’ʼ“”", "------'''\"\"")
_LATIN_TWINS = str.maketrans("авекмнорстухіαβεικνορτχ", "abekmhopctyxiabeiknoptx")
_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?[a-z]+/?>|&nbsp;|\*\*|`")
# Between digits, or at the edge of a label as in "A-", a mark carries meaning.
_IDLE_MARKS = re.compile(r"(?<=[^\W\d])[-_.,/']+(?=[^\W\d])|[.,;]+$|^['\"]|['\"]$|[\u0300-\u036f]")


def plain(text: str) -> str:
    """Text as it looks: "ü" is one character, and any run of spaces is one ordinary space."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def folded(text: str) -> str:
    """Text apart from its letter case, its letters' width and the style of dashes and quotes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return text.casefold()


def likeness(text: str) -> str:
    """What labels share if they may be one: folded text with no spaces, accents or marks."""
    text = _MARKUP.sub("", folded(text)).replace(" ", "")
    if not text.isascii():
        text = unicodedata.normalize("NFD", text).translate(_LATIN_TWINS)
    return _IDLE_MARKS.sub("", text)


def is_marker(text: str) -> bool:
    return _MARKER.match(text) is not None


def truth(value: Any) -> int | None:
    return _TRUTH.get(str(value).strip().casefold())
