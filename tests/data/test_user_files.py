"""The files that people have: each gives the text that a clean file gives, or a message that names the cause."""

import bz2
import csv
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

import openpyxl
import pytest
from helpers import ROOT, aiayn, run
from hypothesis import given, settings
from hypothesis import strategies as st

from aiayn.data.lines import normalize
from aiayn.data.readers.columns import Side
from aiayn.data.standard_input import read_input
from aiayn.data.user_text import Reading, open_pairs
from aiayn.errors import InputError

CASES = ROOT / "tests/cases/tables"
GERMAN, ENGLISH = ((CASES / f"clean.{code}").read_text("utf-8").splitlines() for code in ("de", "en"))
CLEAN = list(zip(GERMAN, ENGLISH, strict=True))
FEW = CLEAN[:12]
LANGUAGES = ["--source-lang", "de", "--target-lang", "en"]
EVERY_CASE = [
    *("anki.txt", "comma.csv", "excel-unicode.txt", "locale-heading.tsv", "memory.tmx", "opus.zip", "semicolon.csv"),
    *("sheet.xlsx", "tatoeba.tsv", "three-letter-heading.tsv", "translation.jsonl", "windows-1252.csv"),
    *("packed.de.xz packed.en.xz", "text.de.jsonl text.en.jsonl"),
]


def project_data(folder, *arguments):
    aiayn("init", folder, *arguments, *LANGUAGES, cwd=CASES)
    return {path.name: path.read_bytes() for path in (folder / "data").iterdir()}


@pytest.fixture(scope="module")
def clean_data(tmp_path_factory):
    data = project_data(tmp_path_factory.mktemp("clean"), "clean.de", "clean.en")
    assert sorted(b"".join(text for name, text in data.items() if name.endswith("de")).decode().splitlines()) == sorted(
        GERMAN
    )
    return data


@pytest.mark.parametrize("files", EVERY_CASE)
def test_every_format_gives_the_same_project(tmp_path, clean_data, files):
    assert project_data(tmp_path, *files.split()) == clean_data


def as_csv(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


def as_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_workbook(**sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def as_zip(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def as_tmx(units, doctype=""):
    body = "".join(
        "<tu>" + "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items()) + "</tu>\n"
        for unit in units
    )
    return f'<?xml version="1.0"?>{doctype}\n<tmx version="1.4"><header/><body>\n{body}</body></tmx>'


def lines(sentences):
    return "".join(f"{sentence}\n" for sentence in sentences)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Saves the files, and gives their pairs."""
    monkeypatch.chdir(tmp_path)

    def read(files, languages=("de", "en"), columns=(None, None), **reading):
        for name, content in files.items():
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        sides = [
            Side(role, language, f"--{role}-column", column)
            for role, language, column in zip(("source", "target"), languages, columns, strict=True)
        ]
        return [pair for _, pair in open_pairs(list(map(Path, files)), sides, Reading(**reading)).read()]

    return read


DE, EN = GERMAN[:12], ENGLISH[:12]
NUMBERED = [(number, en, de) for number, (de, en) in enumerate(FEW)]
READABLE = {
    "two one-column CSVs": {"a.csv": as_csv(zip(["text", *DE])), "b.csv": as_csv(zip(EN))},
    "one-column CSVs from a German Excel": {
        "a.csv": as_csv(zip(DE), delimiter=";"),
        "b.csv": as_csv(zip(["English", *EN]), delimiter=";"),
    },
    "plain text named as tables": {"a.csv": lines(DE), "b.tsv": lines(EN)},
    "two CSVs with ids": {"a.csv": as_csv([("id", "Satz"), *enumerate(DE)]), "b.csv": as_csv(enumerate(EN))},
    "two JSON arrays": {"a.json": json.dumps(DE), "b.json": json.dumps([{"text": en} for en in EN], indent=2)},
    "a JSON array in UTF-16": {"a.json": json.dumps([{"en": en, "de": de} for de, en in FEW]).encode("utf-16")},
    "JSON Lines named as text": {"a.txt": as_json_lines({"id": 7, "tgt": en, "src": de} for de, en in FEW)},
    "JSON Lines of lists": {"a.jsonl": as_json_lines(FEW)},
    "a title, and Excel's sep line": {"a.csv": "sep=;\nOur corpus\n\n" + as_csv([("de", "en"), *FEW], delimiter=";")},
    "headings with more words": {"a.csv": as_csv([("id", "english_text", "Source (de-AT)"), *NUMBERED])},
    "headings in German": {"a.csv": as_csv([("Nr", "Englisch", "Deutsch"), *NUMBERED])},
    "source as the name of a notes column": {
        "a.csv": as_csv([("source", "en", "de"), *((de, en, de) for de, en in FEW)])
    },
    "the sheet with the text": {"a.xlsx": as_workbook(Notes=[("By", "us")], Text=[("id", "en", "de"), *NUMBERED])},
    "a zipped table": {"a.zip": as_zip(**{"_about.txt": "Anki", "deu.csv": as_csv(FEW), "__MACOSX/._deu.csv": "x"})},
    "as pandas saves unnamed columns": {"a.csv": as_csv([("", 0, 1), *((n, de, en) for n, en, de in NUMBERED)])},
    "odd ids": {"a.csv": as_csv((f"{n}.0E+3" if n else "n/a", de, en) for n, en, de in NUMBERED)},
    "columns of language codes": {"a.csv": as_csv(("deu", de, "eng", en) for de, en in FEW)},
    "language codes the other way round": {
        "a.csv": as_csv([("from", "to", "source", "target"), *(("en", "de", en, de) for de, en in FEW)])
    },
    "bzip2": {"a.csv.bz2": bz2.compress(as_csv(FEW).encode())},
}


@pytest.mark.parametrize("files", READABLE.values(), ids=READABLE)
def test_other_ordinary_files(read, files):
    assert read(files) == FEW


def test_a_tar_archive(read):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as tar:
        for name in ("clean.en", "clean.de"):
            tar.add(CASES / name, f"corpus/{name}")
    assert read({"a.tgz": content.getvalue()}) == CLEAN


RUSSIAN = [(f"Сегодня хорошая погода, дом {n}.", f"It is fine today, house {n}.") for n in range(30)]
AMBIGUOUS = {
    "three columns of text": (
        {"a.csv": as_csv((de.upper(), de, en) for de, en in FEW)},
        "text is in 3 of its columns.*--source-column and --target-column.*1 'ALA TRINKT",
        {"columns": ("2", "3")},
    ),
    "two kinds of English": (
        {"a.csv": as_csv([("de", "en-GB", "en-US"), *((de, en.upper(), en) for de, en in FEW)])},
        "2 columns could hold the target text.*--target-column",
        {"columns": (None, "en-us")},
    ),
    "an unknown heading": (
        {"a.csv": as_csv([("Antwort", "Frage"), *((en, de) for de, en in FEW)])},
        "line 1 could be a heading or text.*--source-column",
        {"columns": ("Frage", "Antwort")},
    ),
    "unknown keys": (
        {"a.jsonl": as_json_lines({"pair": {"a": en, "b": de}} for de, en in FEW)},
        "keys do not say which side is which.*--source-column",
        {"columns": ("b", "pair.a")},
    ),
    "two sheets": (
        {"a.xlsx": as_workbook(Old=[("de", "en"), *CLEAN[12:]], New=[("de", "en"), *FEW])},
        "--sheet from: 'Old', 'New'",
        {"sheet": "New"},
    ),
    "another delimiter": ({"a.txt": lines(map("|".join, FEW))}, "one column.*--delimiter", {"delimiter": "|"}),
}


@pytest.mark.parametrize(("files", "message", "flags"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, files, message, flags):
    with pytest.raises(InputError, match=message):
        read(files)
    assert read(files, **flags) == FEW


def test_another_encoding_is_not_taken_for_windows_1252(read):
    files = {"a.csv": as_csv(RUSSIAN).encode("cp1251")}
    with pytest.raises(InputError, match=r"a\.csv, line 1: not UTF-8.*--encoding"):
        read(files)
    assert read(files, encoding="cp1251") == RUSSIAN


def test_the_flags_reach_the_reader(tmp_path, clean_data):
    rows = [("c", "b", "a"), *((en, de, "note") for de, en in CLEAN)]
    (tmp_path / "a.txt").write_bytes(lines(map("|".join, rows)).encode("mac_roman"))
    flags = ["--delimiter=|", "--encoding=mac_roman", "--quoting=none", "--source-column=b", "--target-column=1"]
    assert project_data(tmp_path / "project", tmp_path / "a.txt", *flags) == clean_data


SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nHallo.\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.srt": SUBTITLES, "b.srt": SUBTITLES}, "a.srt: subtitles are not aligned"),
        ({"a.de": SUBTITLES, "a.en": SUBTITLES}, "a.de: subtitles are not aligned"),
        ({"a.txt": lines(f"{de}\tCC-BY 2.0 #{n}" for n, de in enumerate(DE))}, "text is in 1 of its columns"),
        ({"a.json": json.dumps({"de": DE, "en": EN}, indent=2)}, "a.json is one JSON object"),
        ({"a.parquet": "PAR1"}, "a.parquet: this format is not read. Save it as"),
        ({"a.csv": as_csv(FEW) + "Ja, gern,Yes\n"}, "a.csv, line 13: 3 columns, where most rows have 2"),
        ({"a.csv": as_csv(FEW) + '"Ja,Yes\n' + as_csv(FEW)}, "a.csv, line 13: a cell begins with a quot.*--quoting"),
        ({"a.csv": "a,b;c\nd,e;f\n"}, "both commas and semicolons.*--delimiter"),
        ({"a.jsonl": '{"de": "a", "en": "b"}\n{"de": "c", "en"\n'}, "a.jsonl, line 2: not valid JSON"),
        ({"a.jsonl": '{"de": "a", "en": "\\ud83d"}\n'}, "a.jsonl, line 1: .* half of a character"),
        ({"a.jsonl": '{"de": "a", "en": "b\\u0000"}\n'}, "a.jsonl, line 1: a NUL"),
        ({"a.json": '[{"de": "a", "en": "b"}, {"de"'}, "a.json, record 2: not valid JSON"),
        ({"a.tmx": as_tmx([{"de": "a", "en": "b & c"}])}, "a.tmx, line 3: not valid XML"),
        ({"a.tmx": as_tmx([{"de": "a", "fr": "b"}])}, "no column is headed en.*'de'.*'fr'"),
        ({"a.zip": as_zip(**{"a.de": "a", "b.de": "b", "a.en": "c"})}, "just one file for de.*a.de, b.de, a.en"),
        ({"a.zip": "<html>"}, "a.zip: not a whole archive"),
        ({"a.tsv.xz": (CASES / "packed.de.xz").read_bytes()[:-20]}, "a.tsv.xz: not a whole xz file"),
        ({"a.tsv.bz2": "<html>"}, "a.tsv.bz2: not a whole bzip2 file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


def test_text_stays_text(read):
    pairs = [("NA", "null"), ("007", "1.10"), ("None", "1e3"), ("TRUE", "nan")]
    assert read({"a.csv": as_csv([("de", "en"), *pairs])}) == pairs
    assert read({"a.xlsx": as_workbook(Text=[("de", "en"), *pairs])}) == pairs
    assert read({"a.jsonl": '{"de": 1.10, "en": "1.1"}\n{"de": null, "en": "a"}'}) == [("1.10", "1.1"), ("", "a")]


def test_a_word_list_loses_no_row_that_names_a_language(read):
    pairs = [("Ja", "Yes"), ("Nein", "No"), ("Deutsch", "German"), ("Englisch", "English")]
    assert read({"a.tsv": lines(map("\t".join, pairs))}) == pairs


def test_row_numbers_headed_id_are_not_indonesian(read):
    assert read({"a.csv": as_csv([("id", "English", "Indonesian"), *NUMBERED])}, ("id", "en")) == FEW


def test_tmx_formatting_codes_are_not_text_and_a_region_can_choose(read):
    marked = 'Ein <bpt i="1">&lt;b&gt;</bpt>guter<ept i="1">&lt;/b&gt;</ept> <hi>Tag</hi> &amp; mehr'
    files = {"a.xml": as_tmx([{"DE-de": marked, "en-GB": "Colour", "en-US": "Color"}])}
    assert read(files, ("de", "en-US")) == [("Ein guter Tag & mehr", "Color")]


def test_xml_loads_no_external_entity(read, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (tmp_path / "tmx.dtd").write_text('<!ENTITY outside "private">')
    for doctype in (
        f'[<!ENTITY outside SYSTEM "{(tmp_path / "private.txt").as_uri()}">]',
        f'SYSTEM "{tmp_path}/tmx.dtd"',
    ):
        with pytest.raises(InputError, match=r"a\.tmx, line 3: the entity &outside; is not loaded"):
            read({"a.tmx": as_tmx([{"de": "Ein &outside;", "en": "A"}], f"<!DOCTYPE tmx {doctype}>")})


CELL = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff") | st.sampled_from('",;\t\n\\ '), max_size=12)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(CELL, CELL), max_size=5), st.sampled_from(",;"), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_any_text_comes_back_from_a_csv_or_json_lines(tmp_path_factory, pairs, delimiter, encoding):
    pairs = FEW + [(f"a{source}", f"b{target}") for source, target in pairs]
    files = {
        "a.csv": as_csv([("de", "en"), *pairs], delimiter=delimiter),
        "a.jsonl": as_json_lines({"de": de, "en": en} for de, en in pairs),
    }
    for name, content in files.items():
        path = tmp_path_factory.getbasetemp() / name
        path.write_bytes(content.encode(encoding))
        text = open_pairs([path], [Side("source", "de", "", None), Side("target", "en", "", None)], Reading())
        assert [pair for _, pair in text.read()] == [(normalize(de), normalize(en)) for de, en in pairs]


def scores(*arguments):
    return json.loads(aiayn("score", *arguments, "--lang", "en", "--json", cwd=CASES).stdout)


def test_score_reads_the_text_of_a_table_and_not_its_braces(tmp_path):
    untranslated = scores("clean.de", "clean.en")
    assert untranslated["sacrebleu"] < 5
    assert scores("text.de.jsonl", "text.en.jsonl") == untranslated
    assert scores("packed.de.xz", "sheet.xlsx") == untranslated
    (tmp_path / "a.csv").write_text(as_csv([("hypothesis", "reference"), *CLEAN]), "utf-8")
    assert scores(tmp_path / "a.csv", tmp_path / "a.csv") == untranslated
    assert scores("tatoeba.tsv", "anki.txt", "--output-column=2", "--reference-column=1") == untranslated


def test_score_keeps_an_empty_output_in_its_place(tmp_path):
    (tmp_path / "a.csv").write_text(as_csv(zip([ENGLISH[0], "", *ENGLISH[2:]])).replace('""\r', "\r", 1), "utf-8")
    found = scores(tmp_path / "a.csv", "clean.en")
    assert (found["details"]["empty_outputs"], found["details"]["sacrebleu"]["precisions"]) == (1, [100] * 4)


def test_score_takes_tokenized_text_as_sacrebleus_command_does(tmp_path):
    (tmp_path / "out").write_text("It &apos;s a non @-@ smoking room , sir.\n")
    (tmp_path / "ref").write_text("It &apos;s a non @-@ smoking room , sir .\n")
    theirs = run(sys.executable, "-m", "sacrebleu", "ref", "-i", "out", "-tok", "none", "-b", "-w", "4", cwd=tmp_path)
    assert scores(tmp_path / "out", tmp_path / "ref", "--tokenizer=none")["sacrebleu"] == float(theirs.stdout) < 100


def piped(content, encoding=None):
    return [line for block in read_input(io.BytesIO(content), encoding, lambda line, _: line) for line in block]


def test_standard_input_as_people_save_it():
    text = lines(DE)
    assert piped(text.encode("utf-16")) == piped(text.encode("cp1252")) == DE
    assert piped(text.replace("\n", "\r").encode()) == piped(text.encode("cp850"), "cp850") == DE
    assert piped((CASES / "text.de.jsonl").read_bytes()) == GERMAN


@pytest.mark.parametrize(
    ("name", "message"),
    [("translation.jsonl", "keys translation.de, translation.en"), ("memory.tmx", "markup"), ("opus.zip", "line 1")],
)
def test_standard_input_that_is_not_sentences_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        piped((CASES / name).read_bytes())
