"""Every row of a table is read by its own codes, or counted with its reason, or the file is refused with the cause."""

import json
import random
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from helpers import ROOT
from test_user_files import FEW, as_csv, as_json_lines, as_tmx, as_workbook, lines

from aiayn.data import own_corpus, prepare
from aiayn.data.readers.columns import Side
from aiayn.data.user_text import Reading, open_pairs
from aiayn.errors import InputError
from aiayn.project import splits

CASES = ROOT / "tests/cases/reading"


@pytest.fixture
def read(tmp_path):
    """Gives the pairs that `init` takes from a file, and its counts of the other rows."""

    def read(name, content=None, languages=("en", "de"), columns=(None, None)):
        path = CASES / name
        if content is not None:
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        sides = [
            Side(role, language, f"--{role}-column", column)
            for role, language, column in zip(("source", "target"), languages, columns, strict=True)
        ]
        corpus = splits.read_corpus(open_pairs([path], sides, Reading()), tmp_path / "pairs", force=True)
        return list(corpus.pairs("")), +corpus.left_out

    return read


@pytest.mark.parametrize("column", [None, "fr"])
def test_a_language_that_first_appears_late_in_a_tmx(read, column):
    pairs, left_out = read("late.tmx.gz", languages=("en", "fr"), columns=(None, column))
    assert (len(pairs), left_out) == (300, {"with no fr text": 1000})
    assert ("My neighbour sells a mirror in the garden.", "Mon voisin vend un miroir dans le jardin.") in pairs


def test_joined_memories_with_two_kinds_of_english(read):
    pairs, left_out = read("merged.tmx.gz")
    assert (len(pairs), left_out) == (1680, {})
    pairs, left_out = read("merged.tmx.gz", languages=("en-US", "de"))
    assert (len(pairs), left_out) == (680, {"with no en-US text": 1000})


def test_codes_that_share_a_unit_are_not_mixed(read):
    units = [{"en-GB": "Colour", "de": "Farbe"}] * 1500 + [{"en-GB": "Grey", "en-US": "Gray", "de": "Grau"}]
    with pytest.raises(InputError, match=r"2 columns could hold the source.*'en-gb'.*'en-us'"):
        read("a.tmx", as_tmx(units))
    records = [{"en": "Yes", "de": "Ja", "de_comment": "Fine"}, {"en": "No", "de_comment": "To do"}]
    assert read("a.jsonl", as_json_lines(records)) == ([("Yes", "Ja")], {"with no de text": 1})


def test_a_lone_tmx_code_parts_words_and_a_pair_of_codes_does_not(read):
    assert read("breaks.tmx")[0][:3] == [
        ("Switch off the pump before you open the lid.", "Schalten Sie die Pumpe aus, bevor Sie den Deckel öffnen."),
        ("Weight twelve kilograms", "Gewicht zwölf Kilogramm"),
        ("This is unsafe.", "Das ist unsicher."),
    ]
    unit = {"en": "Press (<ph/>Save<ph/>)<ph/>.", "zh": "按<ph/>保存"}
    assert read("a.tmx", as_tmx([unit]), ("en", "zh"))[0] == [("Press (Save).", "按保存")]


def test_words_control_characters_do_not_refuse_a_tmx(read):
    pairs, _ = read("ctrl.tmx")
    assert (len(pairs), pairs[-1]) == (41, ("Send an e-mail.", "Senden Sie eine E-Mail."))
    units = [{"en": f"{n}\x0bline&#11;" + "e&#x1E;" * 20, "de": "Zei&#31;le"} for n in range(3000)]
    assert read("a.tmx", as_tmx(units))[0] == [(f"{n} line " + "e-" * 20, "Zeile") for n in range(3000)]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "iso-8859-5", "shift_jis"])
def test_xml_is_read_in_the_encoding_that_it_states(read, encoding):
    text = as_tmx([{"en": "A house", "ru": "Дом"}]).replace("?>", f' encoding="{encoding}"?>')
    assert read("a.tmx", text.encode(encoding), ("en", "ru"))[0] == [("A house", "Дом")]


def test_an_excel_error_is_no_translation(read):
    pairs, left_out = read("errors.xlsx")
    assert (len(pairs), left_out) == (40, {"with an error value such as #N/A": 20})
    assert not any("#" in target for _, target in pairs)


def edited(workbook, *replacements):
    with zipfile.ZipFile(BytesIO(workbook)) as old, zipfile.ZipFile(content := BytesIO(), "w") as new:
        parts = {name: old.read(name).decode() for name in old.namelist()}
        for before, after in replacements:
            assert any(before in text for text in parts.values())
            parts = {name: text.replace(before, after) for name, text in parts.items()}
        for name, text in parts.items():
            new.writestr(name, text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


@pytest.mark.parametrize(
    "replacements",
    [
        [("<fills ", '<fills count="1"><fill/></fills><fills ')],
        [("😀", "_xD83D__xDE00_")],
        [
            ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
            ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
        ],
    ],
    ids=["empty fill", "escaped emoji", "Strict Open XML"],
)
def test_workbooks_as_other_programs_write_them(read, replacements):
    pairs = [("Fine 😀", "Gut"), ("Seven", "7")]
    workbook = edited(as_workbook(Text=[("en", "de"), ("Fine EMOJI", "Gut"), ("Seven", 7)]), ("EMOJI", "😀"))
    assert read("a.xlsx", edited(workbook, *replacements))[0] == pairs


def test_a_sheet_with_a_title_and_a_heading_but_no_text_has_no_pairs(read):
    assert read("a.xlsx", as_workbook(Text=[("Our corpus", "Draft"), ("Id", "English", "German")])) == ([], {})


def test_a_sheets_columns_are_numbered_from_a(read):
    workbook = as_workbook(Text=[(), *((None, de, en) for de, en in FEW)])
    assert read("a.xlsx", workbook, ("de", "en"), ("2", "3"))[0] == FEW


def test_an_anki_deck_has_english_first_in_either_direction(read):
    deck = lines(f"{en}\t{de}\tCC-BY 2.0 (France) Attribution: #{n}" for n, (de, en) in enumerate(FEW))
    assert read("deu.txt", deck, ("de", "en"))[0] == FEW
    assert read("deu.txt", deck, ("en", "de"))[0] == [(en, de) for de, en in FEW]
    with pytest.raises(InputError, match=r"Anki deck.*--source-column"):
        read("deu.txt", deck, ("de", "fr"))


def test_labels_go_with_their_own_columns_and_are_no_heading(read):
    heading = ("target", "source", "src_lang", "tgt_lang")
    rows = [("Ja", "Yes", "en", "de")] * 6 + [("No", "Nein", "de", "en")] * 6
    rows += [(f"Haus {n}", f"House {n}", "en", "de") for n in range(30)]
    expected = [("Yes", "Ja")] * 6 + [("No", "Nein")] * 6 + [(f"House {n}", f"Haus {n}") for n in range(30)]
    assert read("a.csv", as_csv([heading, *rows])) == (expected, {})
    assert read("a.csv", as_csv([heading, *rows]), columns=("source", "target")) == (expected, {})


def test_one_column_of_labels_that_varies_late_is_refused(read):
    rows = [(f"House {n}", f"Haus {n}", "de") for n in range(1200)] + [("House", "Maison", "fr")]
    with pytest.raises(InputError, match="column 3 labels its rows de, fr"):
        read("a.csv", as_csv([("source", "target", "lang"), *rows]))


def test_a_dev_set_in_the_config_has_no_row_of_another_language(tmp_path):
    (tmp_path / "train.csv").write_text(as_csv([("en", "fr"), ("Yes", "Oui")]))
    raw = {"train": [(tmp_path / "train.csv",) * 2]} | {
        name: [(CASES / "late.tmx.gz",) * 2] for name in ("dev", "test")
    }
    languages = ("en", "fr")
    counts = prepare.clean(
        raw, languages, tmp_path, read=lambda *texts, strict: own_corpus.read_part(*texts, languages=languages)
    )
    assert counts["dev"] == {"kept": 300, "empty": 1000}
    assert all(Path(tmp_path, "dev.fr").read_text("utf-8").splitlines())


# Each `as_` function below writes one stretch of a table, with codes, keys or headings that `generator` picks.
SPELLINGS = {"en": ["en", "EN", "en-US", "eng"], "de": ["de", "de-DE", "deu"], "fr": ["fr"]}


def sentence(language, number):
    return f"{language.upper()} sentence, number {number}."


def as_records(generator, numbers, languages):
    prefix = generator.choice(["", "", "translation."])
    keys = {language: generator.choice(SPELLINGS[language]) for language in languages}
    return [{prefix + keys[code]: sentence(code, n) for code in languages} for n in numbers]


def as_units(generator, numbers, languages):
    keys = {language: generator.choice(SPELLINGS[language]) for language in languages}
    return [{keys[code]: sentence(code, n) for code in languages} for n in numbers]


def as_labelled(generator, numbers, languages):
    labels = [generator.choice(SPELLINGS[language]) for language in languages]
    return [(n, *labels, *(sentence(code, n) for code in languages)) for n in numbers]


def as_headed(generator, numbers, languages):
    names = generator.choice([{"en": "en", "de": "de"}, {"en": "English", "de": "German"}])
    return [[names[code] for code in languages], *([sentence(code, n) for code in languages] for n in numbers)]


LABELLED = ("id", "src_lang", "tgt_lang", "src", "tgt")
FORMATS = {
    "records.jsonl": (as_records, as_json_lines),
    "records.json": (as_records, json.dumps),
    "units.tmx": (as_units, as_tmx),
    "labelled.csv": (as_labelled, lambda rows: as_csv([LABELLED, *rows])),
    "labelled.tsv": (as_labelled, lambda rows: as_csv(rows, delimiter="\t")),
    "labelled.jsonl": (as_labelled, lambda rows: as_json_lines(dict(zip(LABELLED, row, strict=True)) for row in rows)),
    "headed.csv": (as_headed, as_csv),
    "headed.xlsx": (as_headed, lambda rows: as_workbook(Text=rows)),
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", FORMATS)
def test_whatever_changes_part_way_each_row_is_read_or_counted_and_none_is_swapped(read, name, seed):
    generator, (write_stretch, save) = random.Random(f"{name} {seed}"), FORMATS[name]
    directions = [("en", "de"), ("de", "en")] + [("en", "fr"), ("fr", "de")] * (write_stretch is not as_headed)
    rows, expected, start = [], [], 0
    for stretch in range(generator.randint(2, 5)):
        # The first stretch is longer than any sample that a reader might be tempted to judge by.
        numbers = range(start, start := start + (generator.randint(1, 40) if stretch else 1100))
        languages = generator.choice(directions[:2] if stretch == 1 else directions)
        rows += write_stretch(generator, numbers, languages)
        expected += [(sentence("en", n), sentence("de", n)) for n in numbers if "fr" not in languages]
    pairs, left_out = read(name, save(rows))
    assert pairs == expected
    assert len(pairs) + left_out.total() == len(rows) - (write_stretch is as_headed)
