"""Writes the loose form that loose_form.h describes, and turns real files into it."""

import ctypes
import re
import sqlite3
import struct
from contextlib import closing

MARKER = b"\xfe\xfd#"
PROCESS, CATALOG, EVENTS, CHECKPOINT, END = 2, 3, 4, 5, 6
PAGE = 4096


def group(letter, *parts):
    return MARKER + letter.encode() + b"".join(parts) + MARKER + b")"


def file(name, *parts):
    return group("F", name.lower().encode(), b"\n", *parts)


def chunk(kind, *parts):
    return group("C", bytes([kind]), *parts)


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def cbor(value):
    """Numbers are as wide as can be, so that a mutation can make them anything."""

    def head(major, number):
        return bytes([major << 5 | number]) if number < 24 else bytes([major << 5 | 24, number])

    if isinstance(value, bool):
        return b"\xf5" if value else b"\xf4"
    if isinstance(value, int):
        return struct.pack(">BQ", 27, value)
    if isinstance(value, str):
        return head(3, len(value)) + value.encode()
    if isinstance(value, list):
        return head(4, len(value)) + b"".join(map(cbor, value))
    return head(5, len(value)) + b"".join(cbor(key) + cbor(item) for key, item in value.items())


class Reader:
    def __init__(self, data):
        self.rest = memoryview(data)

    def varint(self):
        size = next(index for index, byte in enumerate(self.rest) if byte < 0x80) + 1
        return sum((byte & 0x7F) << 7 * index for index, byte in enumerate(self.take(size)))

    def take(self, size):
        taken, self.rest = self.rest[:size], self.rest[size:]
        return bytes(taken)

    def text(self):
        return self.take(self.varint())

    def column(self):
        zstd, frame = ctypes.CDLL("libzstd.so.1"), self.text()
        size = ctypes.c_size_t(zstd.ZSTD_getFrameContentSize(frame, ctypes.c_size_t(len(frame))))
        plain = ctypes.create_string_buffer(size.value)
        assert zstd.ZSTD_decompress(plain, size, frame, ctypes.c_size_t(len(frame))) == size.value
        return plain.raw

    def numbers(self, count):
        planes = [self.column() for _ in range(self.varint())]
        return [int.from_bytes(bytes(p[row] for p in planes), "little") for row in range(count)]


def events_of(payload):
    """The first one's number, and each as kind, thread, pool, value, stack, address, elapsed."""
    source = Reader(payload)
    first, count = source.varint(), source.varint()
    times, shape_rows, distances = (source.numbers(count) for _ in range(3))
    new_shapes, new_addresses = Reader(source.column()), Reader(source.column())
    events, shapes, address = [], [None], 0
    for time, row, distance in zip(times, shape_rows, distances, strict=True):
        if not row:
            shapes.append([new_shapes.varint() for _ in range(5)])
        if not distance:
            step = new_addresses.varint()
            address = (address + (step >> 1 ^ -(step & 1))) % 2**64
        events.append([*shapes[row or -1], events[-distance][5] if distance else address, time])
    return first, events


def events_chunk(first, events):
    return chunk(EVENTS, group("E", varints(first), *(varints(*event) for event in events)))


def checkpoint_chunk(events, time, sections):
    state = (varints(len(name)) + name + group("Z", body) for name, body in sections.items())
    return chunk(CHECKPOINT, varints(events, time), group("L", *state))


def packed_file(name, process, *chunks):
    return file(
        name, b"ACSCPAK\n", struct.pack("<II", 1, 0), chunk(PROCESS, cbor(process)), *chunks
    )


def chunks_of(data):
    source = Reader(data[16:])
    while source.rest:
        _, kind, _, size, _ = struct.unpack("<IIQII", source.take(24))
        yield kind, source.take(size)


def loosen_chunk(kind, payload, most_events=None):
    source = Reader(payload)
    if kind == CATALOG:
        return chunk(kind, *(group("Z", source.column()) for _ in range(5)))
    if kind == EVENTS:
        first, events = events_of(payload)
        return events_chunk(first, events[:most_events])
    if kind == CHECKPOINT:
        events, time, state, sections = source.varint(), source.varint(), Reader(source.text()), {}
        while state.rest:
            name = state.text()
            sections[name] = state.column()
        return checkpoint_chunk(events, time, sections)
    return chunk(kind, payload)


def loosen_raw_chunks(data, most_chunks=None):
    at = 0
    while at < len(data):
        magic, stream, number, size, _, used = struct.unpack_from("<IIIIQI", data, at)
        if magic and (most_chunks is None or number < most_chunks):
            # So the symbolizer is sent to none of this machine's files.
            records = data[at + 32 :][:used]
            records = records if stream else re.sub(rb"/(?=[a-z]{3})", b"_", records)
            yield group("R", bytes([stream, number]), records)
        at += size or PAGE


def loosen_database(path):
    tables = []
    with closing(sqlite3.connect(path)) as database:
        for (name,) in database.execute("SELECT name FROM sqlite_master").fetchall():
            cursor = database.execute(f"SELECT * FROM {name}")
            rows = [[name, *(column[0] for column in cursor.description)], *cursor]
            tables.append("\x1e".join("\x1f".join(map(str, row)) for row in rows))
    return group("T", "\x1d".join(tables).encode())


def loosen_packed(data, most_events):
    loose = data[:16]
    for kind, payload in chunks_of(data):
        loose += loosen_chunk(kind, payload, most_events)
        if kind == EVENTS and most_events:
            return loose + chunk(END, cbor({}))
    return loose


def loosen_file(path, most_events=None):
    data = path.read_bytes()
    if data.startswith(b"ACSCPAK"):
        return loosen_packed(data, most_events)
    if data.startswith(b"ACSCRAW"):
        chunks = loosen_raw_chunks(data[PAGE:], most_events and 1)
        # The file gets shorter than its header says, so that says nothing.
        return group("H", data[:112], bytes(8), data[120:144]) + b"".join(chunks)
    if data.startswith(b"\xa5CHK"):
        return b"".join(loosen_raw_chunks(data))
    return loosen_database(path) if data.startswith(b"SQLite") else data


def loosen(directory, most_events=None):
    """With `most_events`, a packed file is cut to that many, and a raw stream to one chunk."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return b"".join(
        file(str(path.relative_to(directory)), loosen_file(path, most_events)) for path in paths
    )
