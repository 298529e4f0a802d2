"""Parts for building exports and images in tests."""

import io
import struct
import zipfile
import zlib


def said(notes):
    return [(note.get("role"), note["text"]) for note in notes]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def picture(comment=b"", size=(2, 2)):
    """A white PNG. Its comment makes it differ from others, and can be looked for in a store's bytes."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0\xff\xff" * 2))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"tEXt", b"Comment\0" + comment) + pixels + chunk(b"IEND", b"")
