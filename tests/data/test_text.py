"""The line reader, Moses and BPE."""

import gzip
import io
import sys
import tarfile
from itertools import islice
from pathlib import Path

import pytest
from helpers import run
from hypothesis import given, settings
from hypothesis import strategies as st
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from aiayn.config.settings import DataSettings
from aiayn.data import bpe, moses, tokenizers
from aiayn.data.lines import UNREADABLE, Member, normalize, read_arrivals, read_lines, read_pairs, write_lines
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.errors import InputError

seeded = settings(derandomize=True, deadline=None, database=None)
LINE = st.text(st.characters(codec="utf-8", exclude_characters="\n\0") | st.sampled_from("\r\x85\u2028\ufeff "))


@pytest.mark.parametrize(
    "text",
    [
        "über uns\n\nja\n",
        "über uns\n\nja",
        "\ufeffüber uns\r\n\r\n\ufeffja\r\n",
        "u\u0308ber\xa0uns \n \t\n ja\n",
        *(f"über{separator}uns\n\nja\n" for separator in "\r\x0b\x0c\x1c\x85\u2028\u2029"),
    ],
)
def test_text_as_people_save_it_reads_like_clean_text(tmp_path, text):
    (tmp_path / "a").write_bytes(text.encode())
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode()))
    assert list(read_lines(tmp_path / "a")) == list(read_lines(tmp_path / "a.gz")) == ["über uns", "", "ja"]


@seeded
@given(st.lists(LINE), st.integers(1, 9))
def test_only_a_line_feed_ends_a_line_however_the_bytes_arrive(tmp_path_factory, lines, size):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return self.read(size)

    path = tmp_path_factory.getbasetemp() / "lines"
    write_lines(path, lines)
    found = list(read_lines(path))
    assert len(found) == len(lines) >= len("\n".join(found).splitlines())
    assert [line for block in read_arrivals(Trickle(path.read_bytes()), "input") for line in block] == found


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", "ja\nüber\n".encode("latin-1"), "a, line 2: not UTF-8"),
        ("a", "ja\n".encode("utf-16"), "a, line 1: not UTF-8"),
        ("a", "ja\n".encode("utf-16-le"), "a, line 1: a NUL byte"),
        ("a", b"ja\rnein\r", "a, line 1: its lines end in CR alone"),
        ("a.gz", gzip.compress(b"ja\n", mtime=0)[:-5], "a.gz: not a whole gzip file"),
        ("a.gz", b"<html>", "a.gz: not a whole gzip file"),
    ],
)
def test_unreadable_text_is_refused_by_file_and_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_lines(tmp_path / name))


@pytest.mark.parametrize("counts", [(5, 2), (2, 3), (0, 1)])
def test_unequal_sides_are_refused_with_both_counts(tmp_path, counts):
    write_lines(tmp_path / "a", ["x"] * counts[0])
    write_lines(tmp_path / "b", ["x"] * counts[1])
    with pytest.raises(InputError, match=f"a has {counts[0]} lines but .*b has {counts[1]}"):
        list(read_pairs(tmp_path / "a", tmp_path / "b"))


def test_only_blank_lines_at_the_end_may_be_left_over(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    a.write_bytes(b"x\n\n")
    b.write_bytes(b"x\nx\n \r\n\n")
    assert list(read_pairs(a, b)) == [pair[::-1] for pair in read_pairs(b, a)] == [("x", "x"), ("", "x")]
    b.write_bytes(b"x\nx\n\nx\n\n")
    with pytest.raises(InputError, match=r"a has 2 lines but .*b has 5"):
        list(read_pairs(a, b))


@pytest.mark.parametrize("language", ["en", "de", "fr"])
def test_tokens_equal_the_perl_tools(public_data, language):
    """The expected files were also lower-cased, normalized and escaped. Perl's normalizer sees the newline."""
    normalizer, escape = MosesPunctNormalizer(language, perl_parity=True), MosesTokenizer(language).escape_xml
    lines = read_lines(public_data / f"mirror/multi30k/val.{language}.gz")
    found = [escape(moses.tokenize(normalizer.normalize(line.lower() + "\n"), language)) for line in lines]
    assert found == (public_data / f"expected/multi30k-val.moses.{language}").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("en", 'Dr. Li said: "R & D isn\'t well-paid."', 'Dr. Li said : " R & D isn \'t well-paid . "'),
        ("en", "We don’t write.", "We don ’ t write ."),
        ("de", "Am 3. Mai sagte sie „Gut“.", "Am 3. Mai sagte sie „ Gut “ ."),
        ("hi", "मैं पढ़ता हूँ।", "मैं पढ़ता हूँ ।"),
        ("zh", "你好，世界！", "你好 ， 世界 ！"),
        ("fr", "L’été d'un chat qu’on aime.", "L ’ été d' un chat qu ’ on aime ."),
    ],
)
def test_moses_round_trip(language, text, tokens):
    assert moses.tokenize(text, language) == tokens
    assert moses.detokenize(tokens, language) == text


def test_several_processes_keep_the_order():
    lines = tokenizers.tokenize_all((f"{n}," for n in range(10_000 + 40_000 + 7)), "moses", "en", processes=2)
    assert list(lines) == [f"{n} ," for n in range(50_007)]


PAIRS = list(islice(sentence_pairs(1), 300))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bpe")
    for name, lines in zip(("en", "de"), zip(*PAIRS, strict=True), strict=True):
        write_lines(folder / name, lines)
    (folder / "model").write_bytes(bpe.learn(PAIRS, 300, DataSettings(vocab_size=500)))
    return folder


@seeded
@given(LINE.map(normalize).filter(lambda line: "▁" not in line) | st.sampled_from(["</s> <unk> <pad>", "m² … ş"]))
def test_bpe_round_trip_through_ids(corpus, line):
    vocabulary = bpe.Vocabulary(corpus / "model")
    [ids] = vocabulary.encode([line])
    assert vocabulary.decode(ids) == line
    assert not {bpe.PAD, bpe.UNK, bpe.EOS} & set(ids)


def test_no_ids_decode_to_a_line_break(corpus):
    vocabulary = bpe.Vocabulary(corpus / "model")
    assert len(vocabulary.decode(list(range(3, len(vocabulary)))).splitlines()) == 1


def test_a_sampled_vocabulary_is_the_same_in_another_process(corpus):
    call = "bpe.learn(read_pairs(Path('en'), Path('de')), 300, DataSettings(vocab_size=500, vocab_sample=50)).hex()"
    imports = "from pathlib import Path; from aiayn.data import bpe; from aiayn.config.settings import DataSettings"
    imports += "; from aiayn.data.lines import read_pairs"
    first, second = (run(sys.executable, "-c", f"{imports}; print({call})", cwd=corpus).stdout for _ in range(2))
    assert bytes.fromhex(first) == bytes.fromhex(second) != (corpus / "model").read_bytes()


def test_vocabulary_size_shrinks_to_the_corpus_and_has_a_stated_minimum(corpus, tmp_path):
    (tmp_path / "model").write_bytes(bpe.learn(PAIRS, 300, DataSettings()))
    assert len(bpe.Vocabulary(corpus / "model")) == 500 < len(bpe.Vocabulary(tmp_path / "model")) < 5000
    with pytest.raises(InputError, match=r"vocab_size is 300, but .* take 3\d\d pieces"):
        bpe.learn(PAIRS, 300, DataSettings(vocab_size=300))


def test_an_endless_line_is_refused_without_reading_it_all(tmp_path):
    class Endless(io.BytesIO):
        def read1(self, size):
            return b"a" * size

    with pytest.raises(InputError, match="input, line 1: over 10,000,000 bytes"):
        list(read_arrivals(Endless(), "input"))
    (tmp_path / "a").write_bytes(b"ja\n" + b"a" * 25_000_000 + b"\nnein\n")
    with pytest.raises(InputError, match="a, line 2: over 10,000,000 bytes"):
        list(read_lines(tmp_path / "a"))
    assert list(read_lines(tmp_path / "a", strict=False)) == ["ja", UNREADABLE, "nein"]


def test_an_archive_writes_nothing_and_its_links_stay_inside_it(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    (tmp_path / "private").write_text("private")
    with tarfile.open("a.tar", "w") as tar:
        for name in ("../up", str(tmp_path / "absolute"), "text"):
            info = tarfile.TarInfo(name)
            info.size = 3
            tar.addfile(info, io.BytesIO(b"ja\n"))
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "private")
        tar.addfile(link)
    for name in ("text", "../up"):
        assert list(read_lines(Member(Path("a.tar"), name))) == ["ja"]
    with pytest.raises(InputError, match="member link"):
        list(read_lines(Member(Path("a.tar"), "link")))
    assert {path.name for path in tmp_path.rglob("*")} == {"work", "a.tar", "private"}


def test_czech_that_sacremoses_fails_on():
    assert moses.detokenize("l' - li", "cs") == "l'-li"
