"""A model folder holds how its text is prepared and how it is searched, and every way of using it follows both."""

import inspect
import json
import pickle
import resource
import shutil
import sys
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
import safetensors.torch
import small_models
import torch
from helpers import aiayn, random_model, run, x86
from small_models import ODD, SEARCH, SENTENCES, program_of

import aiayn as package
from aiayn.config.catalog import TREE_SIDES
from aiayn.config.settings import DataSettings, ModelSettings, SearchSettings
from aiayn.convert import common
from aiayn.data.bpe import Vocabulary
from aiayn.data.lines import normalize
from aiayn.data.trees import vocabulary as symbols
from aiayn.models import stored_search
from aiayn.models.folder import load_model, save_half_copy, save_model
from aiayn.models.tensor_files import load_tensors

KINDS = [("moses", False), ("lossless", False), ("none", False), ("none", True), ("lossless", True)]
EXPORTS = ["ctranslate2", "transformers"]
STDIN = "\n".join(SENTENCES).encode()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return cache(lambda *kind, **shape: small_models.train(tmp_path_factory.mktemp("model"), *kind, **shape))


@pytest.fixture
def folder(trained):
    return trained("lossless", False)


# The search


def test_the_stored_search_is_the_default_and_flags_override_it(folder):
    model = package.load(folder)
    as_scored = model.translate(SENTENCES, beam=3, alpha=2.5, max_extra_length=7)
    as_in_the_paper = model.translate(SENTENCES, beam=4, alpha=0.6, max_extra_length=50)
    assert as_scored != as_in_the_paper
    assert model.translate(SENTENCES) == as_scored
    assert aiayn("translate", folder, stdin=STDIN).stdout.splitlines() == as_scored
    flags = ["--beam", 4, "--alpha", 0.6, "--max-extra-length", 50]
    assert aiayn("translate", folder, *flags, stdin=STDIN).stdout.splitlines() == as_in_the_paper
    for sentence, [best] in zip(SENTENCES[:8], model.n_best(SENTENCES[:8], 1), strict=True):
        assert model.attention(sentence).target_pieces[:-1] == best.pieces


def test_given_pairs_are_scored_with_the_stored_alpha(folder, tmp_path):
    (tmp_path / "a").write_text("The dog sees a cat.\n")
    (tmp_path / "b").write_text("Der Hund sieht eine Katze.\n")
    command = ["score-pairs", folder, "--source", tmp_path / "a", "--target", tmp_path / "b", "--json"]
    for flags, alpha in (([], 2.5), (["--alpha", 0], 0)):
        record = json.loads(aiayn(*command, *flags).stdout)
        assert record["score"] == pytest.approx(record["log_probability"] / ((5 + len(record["pieces"])) / 6) ** alpha)
    scores = package.load(folder).score(["The dog sees a cat."], ["Der Hund sieht eine Katze."])
    assert scores.score[0] == pytest.approx(scores.log_probability[0] / ((5 + len(scores.pieces[0])) / 6) ** 2.5)


@pytest.fixture
def parser_folder(tmp_path):
    path = tmp_path / "vocabulary.model"
    path.write_bytes(symbols.learn([("a b", "(S A B )S")].__iter__, 1, DataSettings(vocab_size=300)))
    model = random_model(len(Vocabulary(path)))
    save_model(tmp_path, model.state_dict(), path, model.settings, TREE_SIDES, "mine", "moses")
    return tmp_path


def test_a_parser_has_its_stored_search_too(parser_folder):
    stored_search.save(parser_folder, SearchSettings(beam=9, alpha=10, max_extra_length=2))
    record = json.loads(aiayn("parse", parser_folder, "--json", stdin=b"a b\n").stdout)
    assert len(record["pieces"]) == 3 * 2 + 2, "so large an alpha takes the longest tree that the limit allows"
    assert record["score"] == pytest.approx(record["log_probability"] / ((5 + 9) / 6) ** 10)
    assert package.load(parser_folder).parse(["a b"]) == [record["text"]]


def test_a_list_of_ten_is_that_of_a_beam_of_ten(folder):
    def listed(*flags):
        return aiayn("translate", folder, "--n-best", 10, *flags, stdin=SENTENCES[0].encode()).stdout.splitlines()

    assert listed() == listed("--beam", 1) == listed("--beam", 10) and len(listed()) == 10
    model = package.load(folder)
    sources = model.encode_sources(SENTENCES[:1], "test")
    [candidates], _ = model.translate_ids(sources, SENTENCES[:1], SEARCH.model_copy(update={"n_best": 10}))
    assert [candidate.text for candidate in candidates] == [line.split("\t")[2] for line in listed()]


# The text


@pytest.mark.parametrize(("tokenizer", "lowercase"), KINDS)
def test_a_test_set_is_decoded_as_translate_does_it(trained, tokenizer, lowercase):
    folder = trained(tokenizer, lowercase)
    model = package.load(folder)
    cleaned = [normalize(line) for line in SENTENCES[:10]]
    expected = aiayn("translate", folder, "--no-split", stdin="\n".join(cleaned).encode()).stdout.splitlines()
    if lowercase:
        cleaned = [small_models.training_tokens(line, "en", "none", True) for line in cleaned]
    found, _ = model.translate_ids(model.encode_sources(cleaned, "test"), cleaned, stored_search.load(folder))
    assert [candidates[0].text for candidates in found] == expected


@pytest.mark.parametrize(("tokenizer", "lowercase"), KINDS)
def test_a_line_of_the_corpus_is_read_as_it_was_in_training(trained, tokenizer, lowercase):
    ours = load_model(trained(tokenizer, lowercase)).tokenizer
    for source, target in small_models.TRAINING[:20]:
        assert ours.source_tokens(source) == small_models.training_tokens(source, "en", tokenizer, lowercase)
        assert ours.target_tokens(target) == small_models.training_tokens(target, "de", tokenizer, lowercase)


def test_a_quotation_mark_that_lowercasing_escapes_is_not_taken_for_an_unseen_one(trained):
    assert load_model(trained("none", True)).tokenizer.source_tokens('A "dog"—') == "a &quot; dog &quot; -"


def test_a_lowercased_and_a_cased_model_are_no_ensemble(trained, tmp_path):
    lowercased = trained("none", True)
    cased = shutil.copytree(lowercased, tmp_path / "cased")
    config = json.loads((cased / "config.json").read_text()) | {"lowercase_and_tokenize": False}
    (cased / "config.json").write_text(json.dumps(config))
    with pytest.raises(package.InputError, match="different tokenizers"):
        package.load([lowercased, cased])


def test_text_that_is_not_utf8_is_refused(folder, parser_folder, tmp_path):
    bad = b"f\xfcr".decode(errors="surrogateescape")  # As Python reads such an argument.
    for arguments in ([folder, bad], [folder, "A dog.", "--translation", bad], [parser_folder, bad]):
        assert "not UTF-8" in aiayn("attention", *arguments, "-o", "page.html", cwd=tmp_path, ok=False).stderr
    with pytest.raises(package.InputError, match="sentence 2: not UTF-8"):
        package.load(folder).translate(["A dog.", bad])


# The exports


@pytest.mark.parametrize("library", EXPORTS)
@pytest.mark.parametrize(("tokenizer", "lowercase"), KINDS)
def test_an_export_gives_our_greedy_output(trained, tmp_path, monkeypatch, tokenizer, lowercase, library):
    folder = trained(tokenizer, lowercase)
    aiayn("export", folder, tmp_path, "--to", library)
    program = program_of(tmp_path, monkeypatch)
    ours = package.load(folder).translate(SENTENCES, beam=1, split=False)
    assert len(set(ours)) > 5 and [program["translate"](sentence, 1) for sentence in SENTENCES] == ours
    if "to_tokens" in program:  # So small a model can give the same output for a source that is a little wrong.
        assert list(map(program["to_tokens"], ODD)) == list(map(load_model(folder).tokenizer.source_tokens, ODD))
    defaults = [each.default for each in inspect.signature(program["translate"]).parameters.values()]
    assert defaults[1:] == [3, 2.5, 7]
    assert ("lower-cased" in (tmp_path / "README.md").read_text()) == lowercase


@pytest.mark.parametrize("beam", [1, 5])
def test_transformers_generates_with_the_stored_search(folder, tmp_path, beam):
    from transformers import GenerationConfig

    copy = shutil.copytree(folder, tmp_path / "model")
    stored_search.save(copy, SearchSettings(beam=beam, alpha=1.5))
    aiayn("export", copy, tmp_path / "export", "--to", "transformers")
    config = GenerationConfig.from_pretrained(tmp_path / "export")
    assert config.num_beams == beam and (beam == 1 or config.length_penalty == 1.5)


@pytest.mark.parametrize("shape", [{}, {"norm": "pre", "activation": "swish"}], ids=["marian", "pegasus"])
def test_ctranslate2s_own_converter_takes_the_transformers_export(trained, tmp_path, shape):
    import ctranslate2
    from transformers import AutoTokenizer

    folder = trained("lossless", False, **shape)
    aiayn("export", folder, tmp_path / "export", "--to", "transformers")
    ctranslate2.converters.TransformersConverter(str(tmp_path / "export")).convert(str(tmp_path / "converted"))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "export")
    model, theirs = ctranslate2.Translator(str(tmp_path / "converted")), []
    for sentence in SENTENCES[:8]:
        source = tokenizer.convert_ids_to_tokens(tokenizer.encode(sentence))
        [result] = model.translate_batch([source], beam_size=1, max_decoding_length=len(source) - 1 + 7)
        theirs.append(tokenizer.convert_tokens_to_string(result.hypotheses[0]))
    assert theirs == package.load(folder).translate(SENTENCES[:8], beam=1)


def test_a_setting_or_a_value_that_an_export_does_not_list_is_refused_by_name(folder):
    class Extended(ModelSettings):
        window: int = 0

    stored, supported = load_model(folder), common.SUPPORTED_BY_BOTH | {"positions": ("sinusoidal", "learned")}
    model = stored.members[0]
    model.settings = Extended(**model.settings.model_dump())
    assert common.obstacle(stored, supported) is None
    model.settings = model.settings.model_copy(update={"window": 3})
    assert "model.window is 3" in common.obstacle(stored, supported)
    model.settings = model.settings.model_copy(update={"window": 0, "positions": "rotary"})
    assert "model.positions is rotary" in common.obstacle(stored, supported)


@contextmanager
def files_of_at_most(size):
    """Writing past the limit fails as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("library", EXPORTS)
def test_an_export_that_cannot_be_written_says_so_and_leaves_nothing(folder, tmp_path, library):
    with files_of_at_most(50_000):
        done = aiayn("export", folder, tmp_path, "--to", library, ok=False)
    assert "File too large" in done.stderr and not list(tmp_path.iterdir())


# Python


@pytest.mark.parametrize("precision", ["fp32", pytest.param("int8", marks=x86)])
def test_a_pickle_holds_the_whole_model(folder, tmp_path, precision):
    model = package.load([shutil.copytree(folder, tmp_path / "model"), folder], precision=precision)
    shutil.rmtree(tmp_path / "model")
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    assert again.n_best(SENTENCES, 2) == model.n_best(SENTENCES, 2)


def test_a_parser_and_a_model_with_normalized_weights_can_be_pickled(parser_folder, folder, tmp_path):
    parser = package.load(parser_folder)
    assert pickle.loads(pickle.dumps(parser)).n_best(["a b"], 2) == parser.n_best(["a b"], 2)
    vocabulary = folder / "vocabulary.model"
    rival = random_model(len(Vocabulary(vocabulary)), architecture="convs2s")
    save_model(tmp_path, rival.state_dict(), vocabulary, rival.settings, ("en", "de"), "mine", "lossless")
    model = package.load(tmp_path)
    assert pickle.loads(pickle.dumps(model)).n_best(["A dog."], 2) == model.n_best(["A dog."], 2)


def test_the_pieces_of_a_score_give_the_same_score_again(folder):
    model = package.load(folder)
    first = model.score(["The dog sees a cat."], ["Der Hund sieht eine Katze."])
    again = model.score(["The dog sees a cat."], first.pieces)
    assert (again.pieces, again.score) == (first.pieces, first.score)
    with pytest.raises(package.InputError, match="end symbol can only come last"):
        model.score(["The dog sees a cat."], [first.pieces[0] * 2])


def test_translating_on_a_cpu_does_not_import_torchs_compiler(folder):
    script = "import sys, aiayn; aiayn.load(sys.argv[1]).translate(['A dog.']); print('torch._dynamo' in sys.modules)"
    assert run(sys.executable, "-c", script, folder).stdout == "False\n"


# Half precision


@pytest.fixture
def half(folder, tmp_path):
    save_half_copy(folder, tmp_path / "half")
    return tmp_path / "half"


def test_a_half_copy_is_the_rounded_model_in_half_the_space(folder, half):
    whole, halves = (safetensors.torch.load_file(each / "model.safetensors") for each in (folder, half))
    torch.testing.assert_close(halves, {name: tensor.half() for name, tensor in whole.items()}, rtol=0, atol=0)
    assert (half / "model.safetensors").stat().st_size < 0.52 * (folder / "model.safetensors").stat().st_size
    # Fine-tuning starts from what `load_tensors` gives.
    loaded, _ = load_tensors(half / "model.safetensors")
    torch.testing.assert_close(loaded, {name: tensor.float() for name, tensor in halves.items()}, rtol=0, atol=0)
    assert stored_search.load(half) == SEARCH
    scores = [package.load(each).score(["A dog."], ["Ein Hund."]).log_probability for each in (folder, half)]
    np.testing.assert_allclose(*scores, rtol=0.005)
    maps = [package.load(each).attention("A dog.", "Ein Hund.").source for each in (folder, half)]
    np.testing.assert_allclose(*maps, atol=0.01)


@pytest.mark.parametrize("library", EXPORTS)
def test_a_half_copy_is_exported(half, tmp_path, monkeypatch, library):
    aiayn("export", half, tmp_path / "export", "--to", library)
    translate = program_of(tmp_path / "export", monkeypatch)["translate"]
    assert [translate(sentence, 1) for sentence in SENTENCES[:8]] == package.load(half).translate(SENTENCES[:8], beam=1)


def test_damage_to_a_half_copy_is_found(half):
    path = half / "model.safetensors"
    content = path.read_bytes()
    for damaged in (content[:-4] + bytes(4), content.replace(b'"F16"', b'"I16"', 1)):
        path.write_bytes(damaged)
        with pytest.raises(package.InputError, match="is damaged"):
            package.load(half)


def test_weights_too_large_for_half_precision_are_refused(folder, tmp_path):
    [model], vocabulary = load_model(folder).members, folder / "vocabulary.model"
    model.embedding.data[5, 0] = 1e5
    save_model(tmp_path, model.state_dict(), vocabulary, model.settings, ("en", "de"), "mine", "lossless")
    with pytest.raises(package.InputError, match="embedding are too large"):
        save_half_copy(tmp_path, tmp_path / "half")
