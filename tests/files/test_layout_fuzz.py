"""Random layouts must read as the events that were written; damage must never crash a reader."""

import csv
import io
import os
import random

import numpy as np
import pytest

import matfac as mf

ROUNDS = int(os.environ.get("MATFAC_FUZZ_ROUNDS", 150))
ID_STYLES = [
    lambda r: str(r.randrange(50)),
    lambda r: f"{r.randrange(50):04}",
    lambda r: f"u{r.randrange(50)}",
    lambda r: str(10**19 + r.randrange(50)),
    lambda r: r.choice(["NA", "José", "Zoë", "7", "007", "null", "a-b", "#tag"]),
    lambda r: r.choice(["Toy Story 2", "Heat, The", 'say "hi"', "a;b", "x|y", "1,5", "M"]),
]
TITLES = [[], [], ["Ratings export"], ["# made by hand", "# second line"], ["Our data, 2024", ""]]


def random_file(r):
    """Return a file's bytes, and the events in it."""
    sep = r.choice([",", "\t", ";", "|", "::", " "])
    styles = ID_STYLES[: 5 if sep in ("::", " ") else 6]
    user, item = r.choice(styles), r.choice(styles)
    width, has_header = r.choice([2, 3, 3, 4]), r.random() < 0.6
    events = [
        [user(r), item(r), r.randrange(-2, 11) / 2, r.randrange(10**9, 2 * 10**9)][:width]
        for _ in range(r.choice([1, 2, 3, 8, 40]))
    ]
    mark = r.choice(".,") if sep != "," else "."
    rows = [[*row[:2], *(f"{x:.10g}".replace(".", mark) for x in row[2:])] for row in events]
    if has_header:
        names = r.choice(["user item rating time", "User-ID ISBN Book-Rating Date"]).split()
        rows = [[*names[:width], "remark"], *([*row, r.choice(["ok", "5th"])] for row in rows)]
        order = r.sample(range(width + 1), width + 1)
        rows = [[row[at] for at in order] for row in rows]
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if sep != "::" and r.random() < 0.2 else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter="\x01" if sep == "::" else sep, quoting=quoting).writerows(rows)
    lines = text.getvalue().replace("\x01", "::").splitlines()
    if r.random() < 0.2:
        lines = [line + sep for line in lines]
    if r.random() < 0.3:
        lines.insert(r.randrange(len(lines) + 1), r.choice(["", "  ", sep * width]))
    lines = (r.choice(TITLES) if has_header else []) + lines
    newline = r.choice(["\n", "\r\n", "\r"])
    text = newline.join(lines) + r.choice(["", newline])
    return text.encode(r.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])), events


def test_random_layouts_are_read_rightly_or_refused(tmp_path):
    path, refused = tmp_path / "events.txt", 0
    for seed in range(ROUNDS):
        content, events = random_file(random.Random(seed))
        path.write_bytes(content)
        try:
            frame = mf.read_interactions(path).to_frame()
        except ValueError:
            refused += 1
            continue
        found = [[str(u), str(i), *rest] for u, i, *rest in frame.itertuples(index=False)]
        assert found == events, (seed, content)
    assert refused <= ROUNDS // 10


@pytest.mark.parametrize("read", [mf.read_interactions, mf.read_matrix])
def test_damaged_text_never_crashes_a_reader(tmp_path, read):
    path, outcomes = tmp_path / "events.txt", set()
    matrix = b"gene,a,b\ng1,1.5,2\ng2,,4\ng3,5,6e2\n"
    market = b"%%MatrixMarket matrix coordinate real general\n3 3 2\n1 1 1.5\n3 2 4\n"
    for seed in range(ROUNDS):
        r = random.Random(seed)
        content = bytearray(r.choice([random_file(r)[0], matrix, market]))
        for _ in range(r.randrange(1, 4)):
            at = r.randrange(len(content) + 1)
            content[at : at + r.choice([0, 1, 9])] = r.choice(
                [b"", b'"', b",", b"\n", b" ", b"\t", b"#", b"-", b"'", b"1/2/2024", r.randbytes(1)]
            )
        path.write_bytes(content)
        try:
            result = read(path)
        except ValueError as error:
            assert path.name in str(error), (seed, content)
            outcomes.add("refused")
        else:
            assert np.size(result.values) > 0
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
