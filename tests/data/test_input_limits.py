"""Input past a limit is refused quickly, and reading takes time and memory in proportion to a file's size."""

import json
import re
import sys
import zipfile
from io import BytesIO

import pytest
from helpers import run
from test_every_row import edited
from test_user_files import as_csv, as_json_lines, as_tmx, as_workbook

from aiayn.data.own_corpus import read_part
from aiayn.data.readers import json_records
from aiayn.errors import InputError

READ_UNDER_A_CAP = """
import resource, sys, time
from pathlib import Path
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
from aiayn.data.own_corpus import read_part
from aiayn.errors import InputError
start = time.process_time()
try:
    print(sum(1 for _ in read_part(Path(sys.argv[1]), Path(sys.argv[1]), languages=("en", "de"))), "pairs")
except InputError as error:
    print(error)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time() - start, int(peak.split()[1]) / 1000)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")


def read_under_a_cap(path, content):
    """What was read or refused, the CPU seconds that it took, and the peak of memory in MB."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    result, figures = run(sys.executable, "-c", READ_UNDER_A_CAP, path).stdout.splitlines()
    print(path.name, path.stat().st_size, result[-60:], figures)
    return result, *map(float, figures.split())


def workbook_with(row):
    return edited(as_workbook(Text=[("en", "de"), ("Yes", "Ja")]), ("</sheetData>", f"{row}</sheetData>"))


def workbook_with_a_string_of(megabytes):
    with zipfile.ZipFile(content := BytesIO(workbook_with("")), "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        name = "xl/sharedStrings.xml"
        with archive.open(name, "w") as part:
            part.writelines([b"<sst><si><t>", *[b"a" * 10**6] * megabytes, b"</t></si></sst>"])
    return content.getvalue()


PAST_A_LIMIT = {
    "deep.json": (lambda: "[" * 30_000 + "]" * 30_000, "record 1: nested over 100 deep"),
    "deep.jsonl": (lambda: '{"a": ' * 101 + "1" + "}" * 101, "line 1: nested over 100 deep"),
    "deep.tmx": (lambda: as_tmx([{"en": "<hi>" * 30_000}]), "line 3: not valid XML.*depth"),
    "long.json": (lambda: json.dumps([{"en": "a" * 50_000_000}]), "record 1: over 10,000,000 bytes"),
    "long.tmx": (lambda: as_tmx([{"en": "a" * 50_000_000}]), "line 3: not valid XML"),
    "wide.json": (lambda: json.dumps([[0] * 2_000_000]), "record 1: over 1,000 different keys"),
    "keys.jsonl": (lambda: as_json_lines({n: "a"} for n in range(100_000)), "line 1001: over 1,000 different keys"),
    "wide.csv": (lambda: "a," * 2_000_000, "line 1: 2,000,001 columns"),
    "string.xlsx": (lambda: workbook_with_a_string_of(200), "a cell has over 10,000,000 bytes"),
    "unpacked.xlsx": (lambda: workbook_with_a_string_of(400), "limit is 300,000,000"),
    "row.xlsx": (lambda: workbook_with('<row r="2000000000"/>'), "row number overflow"),
    "corner.xlsx": (
        lambda: workbook_with('<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'),
        "cells, and the limit is 10,000,000",
    ),
}


@pytest.mark.slow
@on_linux
@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_within_ten_seconds_and_a_gigabyte(tmp_path, name):
    make, message = PAST_A_LIMIT[name]
    result, seconds, _ = read_under_a_cap(tmp_path / name, make())
    assert re.search(message, result)
    assert seconds < 10


SAVE = {
    "a.csv": lambda records: as_csv([("en", "de"), *(record.values() for record in records)]),
    "a.jsonl": as_json_lines,
    "a.json": json.dumps,
    "a.tmx": as_tmx,
    "a.xlsx": lambda records: as_workbook(Text=[("en", "de"), *(list(record.values()) for record in records)]),
}


@pytest.mark.slow
@on_linux
@pytest.mark.parametrize("name", SAVE)
def test_ten_times_the_rows_take_about_ten_times_as_long(tmp_path, name):
    def read(rows):
        records = [{"en": f"{'Some words, ' * 12}{n}", "de": f"{'Einige Wörter, ' * 11}{n}"} for n in range(rows)]
        result, seconds, megabytes = read_under_a_cap(tmp_path / name, SAVE[name](records))
        assert result == f"{rows} pairs"
        return seconds, megabytes

    few, many = read(10_000), read(100_000)
    assert many[0] < 15 * few[0]
    assert many[1] < few[1] + 150


def test_a_json_array_is_read_across_the_ends_of_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_BYTES", 100)
    pairs = [(f"A house {'] ' * (n % 9)}{n}", f"Ein Haus {n}") for n in range(300)]
    records = [{"en": en, "de": de} for en, de in pairs]
    path = tmp_path / "a.json"

    def read(text):
        path.write_text(text)
        return list(read_part(path, path, languages=("en", "de")))

    assert read(json.dumps(records, indent=2)) == read(json.dumps(records, separators=",:")) == pairs
    with pytest.raises(InputError, match="record 301: over 100 bytes"):
        read(json.dumps([*records, {"en": "a" * 500}]))
    with pytest.raises(InputError, match="more follows the closing bracket"):
        read(json.dumps(records, indent=2) * 2)


def test_a_formatted_but_empty_cell_far_away_is_no_obstacle(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(workbook_with('<row r="1048576"><c r="XFD1048576" s="0"/></row>'))
    assert list(read_part(path, path, languages=("en", "de"))) == [("Yes", "Ja")]
