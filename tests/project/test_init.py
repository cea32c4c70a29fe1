"""`aiayn init`: the user's files in, three splits and a config out."""

import csv
import gzip
import io
import random
import re
import unicodedata
from itertools import islice
from pathlib import Path
from unittest import mock

import pytest
from helpers import ROOT, aiayn
from sacremoses import MosesTokenizer
from typer.testing import CliRunner

from aiayn.cli import app
from aiayn.config.load import load_suite
from aiayn.data import bpe
from aiayn.data.held_out import HeldOut
from aiayn.data.lines import read_pairs
from aiayn.data.prepare import SPLITS
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.errors import InputError
from aiayn.project import presets

PAIRS = [
    ('"Yes, sir', '"Ja, Herr'),  # One open quotation mark makes a CSV reader swallow the lines after it.
    ("null", "NA"),
    ('"All of it."', '"Alles."'),
    *islice(sentence_pairs(1), 200),
]
TABLE = "".join(f"{en}\t{de}\n" for en, de in PAIRS)
LANGUAGES = ["--source-lang", "en", "--target-lang", "de"]


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Saves the files, runs the command, and gives each split's pairs."""
    monkeypatch.chdir(tmp_path)

    def init(files, *arguments, folder="my project"):
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        done = CliRunner().invoke(app, ["init", folder, *(arguments or files)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        init.said = done.output
        return {
            split: list(zip(*(path.read_text("utf-8").split("\n")[:-1] for path in paths), strict=True))
            for split in ("train", "dev", "test")
            for paths in [sorted((tmp_path / folder / "data").glob(f"{split}.*"), key=lambda p: p.suffix != ".en")]
        }

    return init


def sides(pairs, stem="my text", save=lambda text: text, suffix=""):
    texts = ("".join(f"{line}\n" for line in lines) for lines in zip(*pairs, strict=True))
    return {f"{stem}.{language}{suffix}": save(text) for language, text in zip(("en", "de"), texts, strict=True)}


def as_a_spreadsheet(pairs, **options):
    csv.writer(text := io.StringIO(), "excel-tab", **options).writerows(pairs)
    return text.getvalue()


def test_every_pair_is_in_just_one_split_whatever_the_order(init):
    found = init(sides(PAIRS))
    assert [len(found[split]) for split in ("train", "dev", "test")] == [163, 20, 20]
    assert sorted(pair for pairs in found.values() for pair in pairs) == sorted(PAIRS)
    shuffled = init(sides(random.Random(1).sample(PAIRS, len(PAIRS))), folder="other")
    assert (shuffled["dev"], shuffled["test"]) == (found["dev"], found["test"])


def test_no_respelling_of_a_held_out_sentence_is_trained_on(init):
    plain = PAIRS[3:]
    respelt = [(en.upper().replace(".", " !"), f"anders {n}") for n, (en, _) in enumerate(plain)]
    found = init(sides([*plain, *plain, *respelt, *((f"other {n}", de) for n, (_, de) in enumerate(plain))]))
    for side in (0, 1):
        train, dev, test = (["".join(filter(str.isalnum, p[side].lower())) for p in found[s]] for s in found)
        assert len({*dev, *test}) == len(dev) + len(test) > 100
        assert train and not {*dev, *test} & {*train}


def test_sentences_that_differ_in_a_vowel_sign_are_not_the_same():
    assert ("लड़की खाती है", "a") not in HeldOut([("लड़का खाता है", "b")])
    assert ("लड़का खाता है।", "a") in HeldOut([("लड़का खाता है", "b")])


def test_thai_and_burmese_marks_make_another_sentence(init):
    files = {split: [str(ROOT / f"tests/cases/reading/th-{split}.{xx}") for xx in ("en", "th")] for split in SPLITS}
    assert len(init({}, *files["train"], "--dev", *files["dev"], "--test", *files["test"])["train"]) == 80
    assert ("ကြီး", "a") not in HeldOut([("ကြေး", "b")])
    assert ("İyi كَتَبَ", "a") in HeldOut([("iyi كتب", "b")])


def test_a_given_set_is_kept_whole_and_out_of_training(init):
    dev = [*PAIRS[:30], ("Nothing beside it", "")]
    files = sides(PAIRS) | sides([*dev, ("", "")], "dev")
    found = init(files, "my text.en", "my text.de", "--dev", "dev.en", "dev.de")
    assert found["dev"] == dev
    assert sorted(found["train"] + found["test"]) == sorted(PAIRS[30:])
    assert "left out: 30 sharing a sentence with dev or test" in init.said


SAVED = {
    "bom, crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "joined files": lambda text: text.replace("\n", "\n\ufeff"),
    "inner breaks": lambda text: text.replace(" d", "\rd").replace(" e", "\u2028e").replace(" a", "\x85a"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "no final newline": str.rstrip,
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n \t\n"),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_text_as_people_save_it_gives_the_same_project(init, save):
    clean = init(sides(PAIRS), folder="clean")
    assert init(sides(PAIRS, save=save, suffix=".gz"), folder="two") == clean
    assert init({"all.tsv": save(TABLE)}, "all.tsv", *LANGUAGES) == clean


TABLES = {
    "heading": "en\tde\n" + TABLE,
    "named columns the other way round": "German\tEnglish\n" + "".join(f"{de}\t{en}\n" for en, de in PAIRS),
    "empty columns and rows": "Source\tTarget\t\n\t\t\n" + TABLE.replace("\n", "\t\t\n"),
    "a title above the heading": "Our corpus\t\n\t\nText\tText\nen\tde\n" + TABLE,
    "one column named": "English\tDeutsch\n" + TABLE,
    "from R": as_a_spreadsheet([("en", "de"), *PAIRS], quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "quoted where needed": as_a_spreadsheet(PAIRS),
    "all quoted": as_a_spreadsheet([("en", "de"), *PAIRS], quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_so_does_a_table_from_a_spreadsheet(init, table):
    assert init({"all.tsv.gz": table}, "all.tsv.gz", *LANGUAGES) == init(sides(PAIRS), folder="clean")


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ('"Yes, sir."\t"Ja, Herr."', ("Yes, sir.", "Ja, Herr.")),  # Excel wraps a cell with a comma.
        ('"Yes."\t"Ja."', ('"Yes."', '"Ja."')),  # No spreadsheet wraps just these.
    ],
)
def test_whose_the_outer_quotation_marks_are(init, first, expected):
    found = init({"all.tsv": first + "\n" + as_a_spreadsheet(PAIRS[3:]).replace(",", "")}, "all.tsv", *LANGUAGES)
    assert expected in [pair for pairs in found.values() for pair in pairs]


@pytest.mark.parametrize(
    ("files", "more", "message"),
    [
        (sides(PAIRS) | {"my text.de": "ja\n" * 7}, [], "my text.en has 203 lines but my text.de has 7"),
        ({"a.tsv": TABLE.encode() + "for\tfür".encode("cp1252")}, LANGUAGES, "a.tsv, line 204: not UTF-8.*--encoding"),
        ({"a.tsv": TABLE + "a\tb\nc\n"}, LANGUAGES, "line 205: no tab.*line break inside"),
        ({"a.tsv": TABLE + "a\tb\tCC-BY\n"}, LANGUAGES, "a.tsv, line 204: 3 columns"),
        ({"a.tsv": TABLE}, [], "--source-lang"),
        ({"a.tsv": TABLE}, ["--source-lang", "en", "--target-lang", "tr", "--tokenizer=moses"], "no rules for .* 'tr'"),
        ({"a.tsv": TABLE}, ["--source-lang", "en", "--target-lang", "German"], "not a language code.*give de"),
        ({"a.tsv": ""}, LANGUAGES, "There are 0 pairs in a.tsv"),
        ({"a.tsv": "a\tb\n" * 99}, LANGUAGES, "There are 99 pairs.*differ from one another"),
        ({"a.tsv": TABLE}, [*LANGUAGES, "--test=a.tsv"], "There are 203 pairs.*given"),
        ({"a.tsv": TABLE + "x" * 10_001 + "\ty"}, [*LANGUAGES, "--dev", "a.tsv"], "line 204: 10,001 characters"),
        (sides(PAIRS), ["--source-lang", "de", "--target-lang", "en"], "my text.en is named as en, but .* de belongs"),
        ({"a.tsv": "French\tEnglish\n" + TABLE}, LANGUAGES, "a.tsv: no column is headed de.*--target-column"),
        ({"a.tsv": TABLE, "b.tsv": TABLE.upper()}, LANGUAGES, "a.tsv: text is in 2 of its columns.*--source-column"),
        ({"a.txt": TABLE, "b.txt": TABLE.upper()}, LANGUAGES, "a.txt has columns.*--source-column"),
        ({"a.tsv": "a\ta\nb\tb\n"}, LANGUAGES, "two columns of a.tsv hold the same text"),
        ({"a.xlsx": TABLE}, LANGUAGES, "a.xlsx: not a whole .xlsx workbook"),
        ({"a.tsv": TABLE}, [*LANGUAGES, "--test=a.tsv", "--dev", "a.tsv"], "share a sentence in 203 of 203 pairs"),
        (sides(PAIRS), ["--dev", "nowhere.tsv"], "There is no file nowhere.tsv"),
        (sides(PAIRS), ["--dev"], "dev text is two files, or one with both sides, and 0"),
        (sides(PAIRS), ["--valid", "x"], "no option --valid"),
        (sides([(en, en) for en, _ in PAIRS]), [], "hold the same text"),
        (sides(PAIRS, save='<refset setid="a">\n'.__add__), [], "my text.en has no <seg> elements"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause_and_leaves_nothing(init, tmp_path, files, more, message):
    with pytest.raises(InputError, match=message):
        init(files, *files, *more)
    assert not list(tmp_path.glob("my project/*"))


def test_nothing_of_the_users_is_overwritten(init, tmp_path):
    (tmp_path / ".gitignore").write_text("notes.txt")
    init(sides(PAIRS), folder=".")
    assert (tmp_path / ".gitignore").read_text().startswith("notes.txt\n/results/\n")
    (tmp_path / "config.yaml").write_text("# Mine")
    with pytest.raises(InputError, match=r"config\.yaml exists already"):
        init(sides(PAIRS), folder=".")
    assert (tmp_path / "config.yaml").read_text() == "# Mine"


def test_a_preset_goes_by_size_and_the_last_is_the_papers_base_model(init, monkeypatch):
    sizes = (4999, 5000, 99_999, 100_000, 1_000_000)
    for cards, large in ((["0"], ["medium-gpu", "base"]), ([], ["medium", "medium"])):
        monkeypatch.setattr(presets.gpus, "visible", cards.copy)
        assert [presets.choose(None, pairs, 90)[0] for pairs in sizes] == ["toy", "small", "small", *large]
    init(sides(PAIRS), *sides(PAIRS), "--preset", "base")
    monkeypatch.chdir("my project")
    ours, papers = load_suite().runs["base"], load_suite("paper", as_shipped=True).runs["en-de-base"]
    keeping_the_best = papers.train.model_copy(update={"average_around": "best", "patience": 10})
    assert (ours.model, ours.train, ours.search) == (papers.model, keeping_the_best, papers.search)


@pytest.mark.parametrize(("preset", "run"), [("medium", "en-vi-base"), ("medium-gpu", "en-vi-big")])
def test_the_medium_presets_are_the_medium_suites_runs(init, monkeypatch, capsys, preset, run):
    monkeypatch.setattr(presets.gpus, "visible", list)
    init(sides(PAIRS), *sides(PAIRS), "--preset", preset)
    monkeypatch.chdir("my project")
    ours, theirs = load_suite().runs["base"], load_suite("medium", as_shipped=True).runs[run]
    keeping_the_best = theirs.train.model_copy(update={"average_around": "best", "patience": 10})
    assert (ours.model, ours.train) == (theirs.model, keeping_the_best)
    assert Path("results/speed.json").exists() == (preset == "medium")  # The plan then uses this CPU's own speed.


def test_the_vocabulary_has_room_for_a_large_script(init, monkeypatch):
    pairs = [(en, "".join(chr(0x4E00 + 15 * n + k) for k in range(15))) for n, (en, _) in enumerate(PAIRS)]
    found = init(dict(zip(("a.en", "a.zh"), sides(pairs).values(), strict=True)))
    monkeypatch.chdir("my project")
    assert bpe.learn(found["train"], len(found["train"]), load_suite().data["en-zh"])


@pytest.mark.parametrize("code", ["tr", "vi", "ja", "ko", "ar", "uk", "da", "sw", "no", "deu", "ceb", "pt-BR", "zh_TW"])
def test_any_language_is_taken_from_a_files_name(init, monkeypatch, code):
    init(dict(zip(("a.en", f"a.{code}"), sides(PAIRS).values(), strict=True)))
    monkeypatch.chdir("my project")
    suite = load_suite()
    assert (suite.languages(f"en-{code}"), suite.tokenizer(f"en-{code}")) == (("en", code), "lossless")
    assert "tokenizer: lossless" in Path("config.yaml").read_text()


def test_src_and_tgt_are_not_taken_for_the_rare_languages_with_those_codes(init):
    with pytest.raises(InputError, match="--source-lang"):
        init(dict(zip(("a.src", "a.tgt"), sides(PAIRS).values(), strict=True)))


def test_english_to_english_where_just_the_punctuation_differs(init, monkeypatch):
    pairs = {(en.lower().rstrip(".?"), en) for en, _ in PAIRS[3:]}
    init(dict(zip(("plain.en", "written.en"), sides(sorted(pairs)).values(), strict=True)))
    monkeypatch.chdir("my project")
    [part] = load_suite().corpora["en-en"].test
    test = list(read_pairs(Path("data", part.source), Path("data", part.target)))
    assert len(test) == 20
    assert set(test) < pairs
    assert "translations/test.target" in Path("Snakefile").read_text()


LONGER = list(islice(sentence_pairs(2), 600))


def shifted(pairs, start, stop=None):
    """The target side has lost the line at `start`, and gained one at `stop`."""
    sources, targets = map(list, zip(*pairs, strict=True))
    targets.insert(stop or len(targets), targets.pop(start))
    return list(zip(sources, targets, strict=True))


@pytest.mark.parametrize(("start", "line"), [(0, 1), (300, 301)])
def test_shifted_sides_are_refused_with_the_place(init, start, line):
    files = sides(shifted(LONGER, start))
    with pytest.raises(InputError, match=rf"shifted.* 1 line earlier.* my text\.en, line {line}\..*--force"):
        init(files)
    init(files, *files, "--force")
    assert "Warning: The two sides seem shifted" in init.said


@pytest.mark.parametrize(("templates", "count"), [(3, 60), (4, 400), (7, 400), (12, 400)])
def test_a_phrase_book_whose_lines_cycle_through_templates_is_not_shifted(init, templates, count):
    """Each language has one long template, and it is not the same one, so the lengths fit best at a shift."""
    generator = random.Random(0)
    things = ["x" * generator.randint(3, 8) + str(n) for n in range(count)]
    pairs = [
        (
            f"{'Could you please tell me where I find' if n % templates == 0 else 'Show me'} {thing}",
            f"{'Ich hätte sehr gern noch ein wenig mehr' if n % templates == 1 else 'Wo ist'} {thing}",
        )
        for n, thing in enumerate(things)
    ]
    assert sorted(pair for split in init(sides(pairs)).values() for pair in split) == sorted(pairs)
    assert "shifted" not in init.said


def test_a_short_shifted_stretch_or_sides_in_different_orders_get_a_warning(init):
    init(sides(shifted(list(islice(sentence_pairs(2), 3000)), 1000, 1100)))
    assert "Warning: The two sides seem shifted against each other in 3.3%" in init.said
    sources, targets = zip(*LONGER, strict=True)
    init(sides(zip(sources, sorted(targets), strict=True)), folder="sorted")
    assert "Check that the sides belong together" in init.said


def test_dev_and_test_may_share_a_few_pairs_but_not_most(init):
    files = sides(LONGER) | sides(LONGER[:100], "dev") | sides(LONGER[1:101], "most") | sides(LONGER[97:197], "few")
    given = ["my text.en", "my text.de", "--dev", "dev.en", "dev.de", "--test"]
    with pytest.raises(InputError, match=r"share a sentence in 99 of 100 pairs.*--force"):
        init(files, *given, "most.en", "most.de")
    assert init(files, *given, "few.en", "few.de")["test"] == LONGER[97:197]
    assert "share a sentence in 3 of 100 pairs" in init.said


def test_tokenized_text_is_kept_as_it_stands_and_never_tokenized_again(init):
    english, german = MosesTokenizer("en"), MosesTokenizer("de")
    pairs = [("It's a non-smoking room.", "Es ist ein Nichtraucher-Zimmer."), *PAIRS[3:]]
    options = {"aggressive_dash_splits": True, "return_str": True}
    files = sides(pairs := [(english.tokenize(en, **options), german.tokenize(de, **options)) for en, de in pairs])
    assert pairs[0][0] == "It &apos;s a non @-@ smoking room ."
    assert sorted(pair for split in init(files).values() for pair in split) == sorted(pairs)
    assert "tokenized already, with escapes such as &apos;" in init.said
    assert "tokenizer: none" in Path("my project/config.yaml").read_text()
    with pytest.raises(InputError, match=r"tokenized already.*--tokenizer none"):
        init(files, *files, "--tokenizer", "moses", folder="moses")


@pytest.mark.parametrize(
    ("source", "target", "tokenizer"),
    [
        ("mirror/multi30k/val.en.gz", "mirror/multi30k/val.fr.gz", "lossless"),
        ("wmt/news-commentary-5k.en", "wmt/news-commentary-5k.fr", "lossless"),
        ("wmt/newstest2014-deen-src.en.sgm", "wmt/newstest2014-deen-ref.de.sgm", "lossless"),
        ("mirror/iwslt15/tst2012.en", "mirror/iwslt15/tst2012.vi", "none"),
    ],
)
def test_published_corpora_pass_the_checks(init, public_data, source, target, tokenizer):
    init({}, str(public_data / source), str(public_data / target))
    assert "Warning" not in init.said
    assert f"Tokenizer: {tokenizer}" in init.said


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(init, monkeypatch):
    init(sides(PAIRS))
    assert "Writing" not in init.said
    monkeypatch.setenv("TERM", "xterm")
    with mock.patch("sys.stderr", screen := io.StringIO()), mock.patch.object(screen, "isatty", return_value=True):
        app(["init", "other", *sides(PAIRS)], standalone_mode=False)
    assert re.search(r"Writing.*203 pairs", screen.getvalue())


def test_a_project_for_a_built_in_suite_has_that_suites_settings(tmp_path, monkeypatch):
    aiayn("init", "lab", "--suite", "paper", cwd=tmp_path)
    assert "exists already" in aiayn("init", "lab", "--suite", "small", cwd=tmp_path, ok=False).stderr
    assert "takes no text" in aiayn("init", "other", "a.de", "a.en", "--suite", "demo", cwd=tmp_path, ok=False).stderr
    monkeypatch.chdir(tmp_path / "lab")
    assert load_suite() == load_suite("paper", as_shipped=True)
