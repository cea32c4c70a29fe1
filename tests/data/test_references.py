"""Several references, blank references, and WMT's SGML and XML."""

import json
import re

import pytest
import sacrebleu
from helpers import ROOT, aiayn

from aiayn.data import parallel, scored_text
from aiayn.data.readers.columns import Side
from aiayn.data.user_text import Reading, open_pairs
from aiayn.errors import InputError
from aiayn.inference.loaded import Candidate, json_line
from aiayn.metrics import length_ratio, metric_class, scoring

CASES = ROOT / "tests/cases/scoring"
GERMAN = (CASES / "out.de").read_text("utf-8").splitlines()
ENGLISH = re.findall(r'">([A-Z].*)</seg>', re.sub("(?s)<ref .*?</ref>", "", (CASES / "set.xml").read_text("utf-8")))


def score(*arguments):
    return json.loads(aiayn("score", *arguments, "--lang", "de", "--json", cwd=CASES).stdout)


def references_of(scores):
    return {scores["details"][name]["signature"].split("|")[0] for name in ("sacrebleu", "chrf")}


def scored(output, *references, column=None):
    return list(scored_text.read_scored(output, references, "de", column, [], Reading()))


def test_a_blank_beside_another_reference_is_no_reference(monkeypatch):
    monkeypatch.setattr(scoring, "_CHUNK", 2)  # The last chunk alone has two references on every line.
    short, first, second = ((CASES / f"{name}.de").read_text("utf-8").splitlines() for name in ("short", "a", "b"))
    theirs = [first, [line or None for line in second]]
    found = score("short.de", "a.de", "b.de")
    assert round(found["sacrebleu"], 2) == round(sacrebleu.corpus_bleu(short, theirs).score, 2) == 28.65
    assert found["chrf"] == round(sacrebleu.corpus_chrf(short, theirs).score, 4)
    assert (round(length_ratio(found), 3), references_of(found)) == (0.444, {"nrefs:var"})
    statistics = scoring.score(zip(short, second, first, strict=True), "de", keep_statistics=True).statistics
    for name in ("sacrebleu", "paper_bleu", "paper_bleu_quotes"):
        total = list(map(sum, zip(*statistics[name], strict=True)))
        assert metric_class(name).from_statistics(total) == pytest.approx(found[name], abs=1e-4) and found[name] < 30


def test_two_references_on_a_line_are_not_one_sentence():
    with pytest.raises(InputError, match=r"8 of its 8 lines have a tab.*--reference-column, once for each"):
        scored(CASES / "out.de", CASES / "two-refs.de")
    found = score("out.de", "two-refs.de", "--reference-column=1", "--reference-column=2")
    assert (found["sacrebleu"], references_of(found)) == (100, {"nrefs:2"})


@pytest.mark.parametrize("output", ["out.de", "out-reordered.de.sgm"])
@pytest.mark.parametrize("reference", ["ref.de.sgm", "ref.de.sgm.xz", "set.xml"])
def test_markup_is_matched_by_its_ids(output, reference):
    assert scored(CASES / output, CASES / reference) == list(zip(GERMAN, GERMAN, strict=True))


def test_wmts_xml_gives_pairs_in_either_direction():
    def pairs(*languages):
        sides = [Side(role, code, "", None) for role, code in zip(("source", "target"), languages, strict=True)]
        return [pair for _, pair in open_pairs([CASES / "set.xml"], sides, Reading()).read()]

    assert pairs("en", "de") == list(zip(ENGLISH, GERMAN, strict=True))
    assert pairs("de", "en") == list(zip(GERMAN, ENGLISH, strict=True))
    with pytest.raises(InputError, match=r"no text in fr\. It has: src en, ref de A"):
        pairs("en", "fr")


@pytest.fixture
def shared_out(tmp_path):
    """A set in which one document has two translators, one has none, and one has the second alone."""

    def version(tag, attributes, text):
        return f'<{tag} {attributes}><p><seg id="1">{text}</seg></p></{tag}>'

    documents = {"one": {"A": "Eins &amp; a", "B": "Eins b"}, "suite": {}, "two": {"B": "Zwei b"}}
    text = "".join(
        f'<doc id="{name}">'
        + version("src", 'lang="en"', name)
        + "".join(version("ref", f'lang="de" translator="{who}"', text) for who, text in references.items())
        + "".join(version("hyp", f'lang="de" system="{system}"', f"{system} {name}") for system in "XY")
        + "</doc>"
        for name, references in documents.items()
    )
    (tmp_path / "set.xml").write_text(f'<dataset id="a"><collection id="b">{text}</collection></dataset>')
    return tmp_path / "set.xml"


def test_each_translator_is_a_reference_and_untranslated_segments_are_counted(shared_out, tmp_path, capsys):
    expected = [("Y one", "Eins & a", "Eins b"), ("Y two", "", "Zwei b")]
    assert scored(shared_out, shared_out, column="Y") == expected
    assert "left out: 1 with no reference" in capsys.readouterr().err
    for text in ("Y one\nY suite\nY two\n", "Y one\nY two\n"):
        (tmp_path / "out").write_text(text)
        assert scored(tmp_path / "out", shared_out) == expected
        assert list(scored_text.read_outputs(tmp_path / "out", shared_out, [shared_out], ("en", "de"))) == [
            "Y one",
            "Y two",
        ]
    with pytest.raises(InputError, match=r"several systems.*--output-column.*hyp de X, hyp de Y"):
        scored(shared_out, shared_out)
    assert list(scored_text.read_test_set(shared_out, [shared_out], ("en", "de"))) == [
        ("one", "Eins & a", "Eins b"),
        ("two", "", "Zwei b"),
    ]


def test_an_outside_systems_sgml_follows_the_sets_order():
    found = scored_text.read_outputs(
        CASES / "out-reordered.de.sgm", CASES / "set.xml", [CASES / "ref.de.sgm"], ("en", "de")
    )
    assert list(found) == GERMAN


def test_a_public_corpus_in_sgml_is_matched_by_its_ids(tmp_path):
    (tmp_path / "a.sgm").write_text((CASES / "out-reordered.de.sgm").read_text("utf-8").replace(".<", "!<"), "utf-8")
    assert list(parallel.two_files(CASES / "ref.de.sgm", tmp_path / "a.sgm")) == [(de, f"{de[:-1]}!") for de in GERMAN]


def test_sgml_may_hold_several_references_and_break_its_lines_anywhere(tmp_path):
    (tmp_path / "out").write_text("a\nb\n")
    (tmp_path / "ref.sgm").write_text(
        "<refset>\n<DOC docid=d sysid=A><seg id=1>R &amp; D</seg><seg id=2>two\nlines</seg></DOC>\n"
        "<DOC docid=d sysid=B><seg id=2> 1 < 2 </seg>\n<seg id=1>first</seg></DOC>\n</refset>\n"
    )
    assert scored(tmp_path / "out", tmp_path / "ref.sgm") == [("a", "R &amp; D", "first"), ("b", "two lines", "1 < 2")]


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ('docid="b"', 'docid="c"', "out.sgm lacks segment '1' of document 'b', which .*ref.de.sgm has"),
        ("</p>", '<seg id="5">Mehr</seg>', "ref.de.sgm lacks segment '5' of document 'a'"),
        ("Bahnhof.</seg>", "Bahnhof.", "out.sgm, line 4: <seg> is never closed"),
    ],
)
def test_markup_that_does_not_match_is_refused(tmp_path, before, after, message):
    (tmp_path / "out.sgm").write_text((CASES / "ref.de.sgm").read_text("utf-8").replace(before, after), "utf-8")
    with pytest.raises(InputError, match=message):
        scored(tmp_path / "out.sgm", CASES / "ref.de.sgm")


def test_a_row_whose_only_reference_is_an_excel_error_is_not_scored():
    path = ROOT / "tests/cases/reading/errors.xlsx"
    assert score(path, path, "--output-column=de")["details"]["lines"] == 40


def test_translates_own_json_is_an_output(tmp_path):
    records = [
        json_line(number, [Candidate(text, -0.5, -2.0, ["a"] * 300) for text in (best, *"wxyz")])
        for number, best in enumerate(["", *GERMAN[1:]], 1)
    ]
    (tmp_path / "out.jsonl").write_text("\n".join(records), "utf-8")
    assert [line[0] for line in scored(tmp_path / "out.jsonl", CASES / "out.de")] == ["", *GERMAN[1:]]
