"""Cuts that FFmpeg passes over in silence, but a file's size gives away."""

import uuid
from pathlib import Path

TS_PACKETS, TS_SYNC = (188, 204), 0x47  # in bytes, without and with error correction
DVD_SECTOR = 2048
ASF_PROPERTIES = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
ASF_SIZE_AT, ASF_FLAGS_AT, ASF_LIVE = 40, 88, 1  # within that object; live, it states no size


def ends_early(files: list[Path], format_name: str) -> bool:
    size = sum(file.stat().st_size for file in files)
    with files[-1].open("rb") as file:
        if format_name == "mpegts":
            file.seek(max(size - max(TS_PACKETS), 0))
            tail = file.read().rjust(max(TS_PACKETS))
            return any(tail) and all(tail[-length] != TS_SYNC for length in TS_PACKETS)
        if format_name == "asf":
            header = file.read(2**20).partition(ASF_PROPERTIES)
            fields = b"".join(header[1:]).ljust(ASF_FLAGS_AT + 1, b"\0")
            declared = int.from_bytes(fields[ASF_SIZE_AT : ASF_SIZE_AT + 8], "little")
            return size < declared and not fields[ASF_FLAGS_AT] & ASF_LIVE
    return format_name == "mpeg" and files[-1].suffix.lower() == ".vob" and size % DVD_SECTOR > 0
