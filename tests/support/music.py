"""Writes the smallest music files that carry tags."""

import struct

SAMPLE_RATE = 44_100


def write_flac(path, seconds=200, **tags):
    """A tag's value may be a list. The file has no sound."""
    comments = [
        f"{name.upper()}={value}".encode()
        for name, values in tags.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    block = struct.pack("<II", 0, len(comments))
    block += b"".join(struct.pack("<I", len(comment)) + comment for comment in comments)
    stereo_16_bit = SAMPLE_RATE << 44 | 1 << 41 | 15 << 36 | seconds * SAMPLE_RATE
    stream = struct.pack(">HH6xQ16x", 4096, 4096, stereo_16_bit)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"fLaC\0\0\0\x22" + stream + b"\x84" + len(block).to_bytes(3) + block)
