"""Text through each tokenizer and the vocabulary's ids, and back."""

import pytest
import sacrebleu
from helpers import ROOT
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from aiayn.config.settings import DataSettings
from aiayn.data import bpe, lossless, moses, paragraphs, tokenizers
from aiayn.data.lines import normalize
from aiayn.data.substitutes import characters_by_vocabulary, substitutes_for_unseen

SPACING = [row.split("\t") for row in (ROOT / "tests/cases/spacing/lines.tsv").read_text("utf-8").splitlines()]
# Any character at all, with many more of those that the tokenizer, sentencepiece or NFC treats specially.
TRICKY = [
    *" ▁▅￭␛0123-.,'’a\u0301\u0338\u200d\u200c\ufe0f\ufffd⁇👍🏽\u1100\u1161\u0600\x00\x01",
    "<unk>",
    "</s>",
    "<0x41>",
]
TEXT = st.lists(st.characters(codec="utf-8") | st.sampled_from(TRICKY), max_size=40).map("".join)


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    lines = [lossless.tokenize(text) for text in [*(text for _, text in SPACING), "a▁b ▅ ￭ ␛"]]
    path = tmp_path_factory.mktemp("lossless") / "vocabulary.model"
    path.write_bytes(bpe.learn(zip(lines, lines, strict=True), len(lines), DataSettings(vocab_size=600)))
    return bpe.Vocabulary(path)


def round_trip(text, tokenizer, vocabulary):
    """As in the workflow, the tokens are normalized again when their file is read."""
    [ids] = vocabulary.encode([normalize(tokenizers.tokenize(text, tokenizer, "und"))])
    return tokenizers.detokenize(vocabulary.decode(ids), tokenizer, ("und", "und"), source="")


@pytest.mark.parametrize("tokenizer", ["lossless", "none"])
@seed(1)
@settings(max_examples=600, deadline=None, database=None)
@given(text=TEXT)
@example(text="▁a▁ ▁ ￭ a￭ ￭b ␛1 ␛▁\u0301")
def test_any_text_comes_back_exactly(vocabulary, tokenizer, text):
    assert round_trip(normalize(text), tokenizer, vocabulary) == normalize(text)


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(
    parts=st.lists(TEXT | st.sampled_from([". ", "? A", "。", '"', "“", "(", ")", "...", "Dr. ", "3. "]), max_size=8),
    language=st.sampled_from(["en", "de", "fr", "ru", "el", "ar", "hi", "ja", "zh", "th", "hy", "und"]),
)
def test_splitting_a_paragraph_loses_no_character(parts, language):
    paragraph = normalize("".join(parts))
    assert "".join(paragraphs.split(paragraph, language)).replace(" ", "") == paragraph.replace(" ", "")


@pytest.mark.slow
def test_so_does_every_character_of_unicode(vocabulary):
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    for start in range(0, len(characters), 64):
        text = normalize(" ".join(f"{c} a{c}b{c}.{c}" for c in characters[start : start + 64]))
        assert round_trip(text, "lossless", vocabulary) == text


def test_a_model_with_every_piece_right_scores_100(vocabulary):
    texts = [text for _, text in SPACING]
    outputs = [round_trip(text, "lossless", vocabulary) for text in texts]
    assert outputs == texts
    assert sacrebleu.corpus_bleu(outputs, [texts]).score == pytest.approx(100)


def test_a_word_is_the_same_token_beside_any_punctuation():
    tokens = lossless.tokenize("dog, (dog) “dog’s” T-Shirt 3.5 за́мок")
    assert tokens == "dog ￭, (￭ dog ￭) “￭ dog ￭’￭ s ￭” T-Shirt 3.5 за́мок"


def test_a_stray_joiner_in_a_models_output_is_dropped():
    assert tokenizers.detokenize("￭. a ￭ ￭, b (￭", "lossless", ("en", "en"), source="") == ". a, b ("


def test_tokenized_text_is_left_as_it_stands():
    line = "It &apos;s a non @-@ smoking room ."
    assert tokenizers.tokenize(line, "none", "en") == tokenizers.detokenize(line, "none", ("en", "en"), "") == line


@pytest.mark.parametrize(("language", "text"), [row for row in SPACING if moses.has_rules_for(row[0])])
def test_with_moses_a_copy_gets_its_sources_spacing(language, text):
    assert moses.detokenize(moses.tokenize(text, language), language, text, language) == text


@pytest.mark.parametrize(
    ("source", "language", "translation"),
    [
        ("At 10:30, write to a_b@example.org!", "de", "Schreib um 10:30 an a_b@example.org!"),
        ("Is it 90 km/h in Paris?", "fr", "Est-ce 90 km/h à Paris ?"),
        ("Paris: Anne has 5%.", "fr", "Paris : Anne a 5 %."),
        ("Take km/h or km / min.", "de", "Nimm km / min oder km/h bitte."),
        ("Use %s with .NET now.", "de", "Nutze %s mit .NET jetzt."),
        ('He said "Anna is here".', "de", '"Hallo" Anna ist hier.'),
        ("", "de", 'Er sagte „ja“ und ‚nein‘ und „gut" und »so«.'),
        ("", "en", "“I don’t ‘know’ it,” said the boys’ aunt."),
        ("", "en", "So it ends,” she said."),
        ("", "sv", "Han sa ”ja” och gick."),
        ("", "fr", "Il a dit « oui » aujourd’hui."),
        ("", "de-AT", "Am 3. Mai kostet es 5 € pro Tag."),
    ],
)
def test_with_moses_the_rest_is_spaced_as_the_language_has_it(source, language, translation):
    assert moses.detokenize(moses.tokenize(translation, language), language, source, "en") == translation


def test_only_an_unseen_character_becomes_its_twin_and_only_if_the_twin_was_seen():
    substitutes = str.maketrans(substitutes_for_unseen(set('’"fi1.–')))
    assert "'a’ “ﬁ１” – x\xady… 1² ＃".translate(substitutes) == '’a’ "fi1" – xy... 1² ＃'


def test_a_mark_that_is_rare_or_only_in_the_target_language_counts_as_unseen():
    pieces = ["<0x27>", "▁'s", '▁"', "▁„", "▁“", "'", '"', "„", "“", "”", "’", "s"]
    english, german = (
        str.maketrans(substitutes_for_unseen(characters_by_vocabulary(pieces, code))) for code in ("en", "de")
    )
    assert "“dog’s”".translate(english) == '"dog\'s"'
    assert "„geht’s“".translate(german) == "„geht's“"
