"""Says what a file is, when it is in no known layout."""

import re

from firstspin.readers.sources import Source

_KINDS = {
    rb"(?s)\A\s*<\?xml.*<plist": "is an iTunes library in XML: in iTunes or Music, choose File, "
    "Library, Export Playlist, and save the songs as text",
    rb"(?i)\A\s*(<\?xml.*\s*)?<(!doctype html|html)": "is a web page, not data: download it "
    "again, and ask Google Takeout for JSON",
    rb"\A\s*<[?\w]": "is XML: export it as CSV or JSON",
    rb"\A%PDF": "is a PDF document: export it as CSV or JSON",
    rb"\ASQLite format": "is a database: export its table of listens as CSV",
    rb"\APK\x03\x04": "is an archive or a workbook: end its name in .zip or .xlsx",
    rb"\A\x1f\x8b": "is compressed: end its name in .gz",
    rb"\A(?!.*[,\"]Artist Name).*Play Duration Milliseconds": "is Apple Music's play activity, "
    "which no longer names artists: use `Apple Music - Play History Daily Tracks.csv`",
    rb"\A(#.*\s*)+\Z": "has only comments, and no listens",
}
_API_ERRORS = (
    rb'(?s)\A\s*\{(?=.*"errors?"\s*:).*"(?:message|error_description)"\s*:\s*"([^"]+)"',
    rb'(?s)\A\s*\{.*"error"\s*:\s*"([^"]+)"',
    rb'\A\s*\{\s*"(?:detail|message)"\s*:\s*"([^"]+)"\s*\}',
    rb"<error[^>]*>([^<]+)",
)
_MAX_ANSWER_BYTES = 2_000  # an error or an empty page is short


def refusal(source: Source, head: bytes, wanted: str) -> str:
    if len(head) < _MAX_ANSWER_BYTES:
        for pattern in _API_ERRORS:
            if error := re.search(pattern, head):
                return f"{source} is an error from the service: {_shown(error[1])}."
        if re.match(rb"\s*[\[{]", head) and re.search(rb"\[\s*\]|\A\s*\{\s*\}", head):
            return f"{source} is an empty page, which holds no listens."
    for pattern, cause in _KINDS.items():
        if re.match(pattern, head[: 4 * _MAX_ANSWER_BYTES]):
            return f"{source} {cause}."
    start = _shown(head.strip().splitlines()[0])
    if "\ufffd" in start or b"\0" in head[:80]:
        return source.not_utf8()
    return f"{source}, which starts {start}, has no {wanted}."


def _shown(text: bytes) -> str:
    return repr(text.decode(errors="replace")[:120])
