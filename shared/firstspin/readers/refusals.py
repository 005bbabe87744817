"""Says what a file is, when it is in no known layout."""

import re

from firstspin.readers.sources import InputFile

_KINDS = {
    rb"(?s)\s*<\?xml.*<plist": "is an iTunes library in XML: in iTunes or Music, choose File, "
    "Library, Export Playlist, and save the songs as text",
    rb"(?i)\s*(<\?xml.*\s*)?<(!doctype html|html)": "is a web page, not data: download it "
    "again, and ask Google Takeout for JSON",
    rb"\s*<[?\w]": "is XML: export it as CSV or JSON",
    rb"%PDF": "is a PDF document: export it as CSV or JSON",
    rb"SQLite format": "is a database: export its table of listens as CSV",
    rb"PK\x03\x04": "is an archive or a workbook: end its name in .zip or .xlsx",
    rb"\xd0\xcf\x11\xe0": "is an old Excel workbook, or has a password: save it as plain xlsx",
    rb"\x1f\x8b": "is compressed: end its name in .gz",
    rb"version https://git-lfs": "is a Git LFS pointer: fetch the file with `git lfs pull`",
    rb"#EXTM3U": "is an M3U playlist, which does not say what was played",
    rb"(#.*\n)*\d+:\d+:\d+:/": "is Rockbox's playback log, which names no artists: export "
    "`.scrobbler.log` with its Last.fm Scrobbler plugin",
    rb"(?!.*[,\"]Artist Name).*(Play Duration Milliseconds|Is User Initiated)": "is from Apple "
    "Music, but has no plays of artists: use `Apple Music - Play History Daily Tracks.csv`",
    rb"(#.*+\s*+)+\Z": "has only comments, and no listens",
}
_MAX_ANSWER_BYTES = 2_000  # a service's error or empty page is short
_IS_ERROR = rb'"errors?"\s*:\s*(?!null|false|\[\s*\])\S|"(status|code)"\s*:\s*"?[45]\d\d\b'
_TEXT = rb'"\s*:\s*"((?:[^"\\]|\\.)+)"'  # the rest of a JSON key, and its text
_MESSAGES = (rb"(?i)(?:message|description|desc|detail)" + _TEXT, rb"error" + _TEXT)
_BARE_ERRORS = (
    rb'\A\s*\{\s*"(?:detail|message)' + _TEXT + rb"\s*\}",
    rb"<error[^>]*>([^<]+)",
    rb"(?i)\A([^,;\t|\n{<]*(?:error|too many requests|forbidden|unauthori|not found).*)\s*\Z",
)
_IS_EMPTY_PAGE = (
    rb'(?s)\s*(null|\{\s*\})\s*\Z|\s*(?=[\[{])(?!.+\[\s*\{).*(\[\s*\]|"total"\s*:\s*"?0\b)'
)


def refusal(source: InputFile, head: bytes, wanted: str) -> str:
    """`head` is the start of the file, and `wanted` completes "it has no ..."."""
    if len(head) < _MAX_ANSWER_BYTES:
        for pattern in (*_MESSAGES, *_BARE_ERRORS) if re.search(_IS_ERROR, head) else _BARE_ERRORS:
            if message := re.search(pattern, head):
                text = message[1].replace(b'\\"', b'"').strip()
                return f"{source} is an error from the service: {_shown(text)}."
        if re.match(_IS_EMPTY_PAGE, head):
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
