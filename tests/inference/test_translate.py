import os
import select
import subprocess
import sys

import pytest
import sacrebleu
from helpers import aiayn, aiayn_apart, run, x86

import aiayn as package
from aiayn.data.lines import read_lines, write_lines
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.inference.search import Hypothesis, Output


def test_the_command_the_api_and_the_workflow_agree(finished, model_folder):
    source = finished[0] / "results/demo/data/demo-en-de/clean/test.en"
    expected = list(read_lines(model_folder.parent / "translations/test.de"))
    assert len(set(expected)) > 5
    assert package.load(str(model_folder)).translate(read_lines(source), batch_tokens=30) == expected
    assert aiayn("translate", model_folder, stdin=source.read_bytes()).stdout.splitlines() == expected


def test_one_line_for_each_line_whatever_the_locale(model_folder):
    text = "\ufeffThe dog\rsees a cat.\r\n\n \t\u200b\xad\nşu\u0308 😀\u2028x\nThe dog sees a cat."
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    lines = aiayn_apart("translate", model_folder, stdin=text.encode(), env=ascii_only).stdout.split("\n")
    assert [bool(line) for line in lines] == [True, False, False, True, True, False]
    assert lines[0] == lines[4]


def test_a_line_is_answered_before_the_input_ends_and_a_later_fault_names_its_line(model_folder):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "aiayn", "translate", model_folder], **pipes) as process:
        process.stdin.write(b"The dog sees a cat.\n")
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 120)[0]
        assert process.stdout.readline().strip()
        output, error = process.communicate(b"A cat sees the dog.\nf\xfcr\nThe end.\n")
    assert error == b"Error: standard input, line 3: not UTF-8. Save the text as UTF-8.\n"
    assert output.count(b"\n") == 1, "every line before the fault is translated"


@pytest.mark.parametrize(
    ("sentences", "options", "kind", "message"),
    [
        ("A dog.", {}, TypeError, "list of sentences"),
        (["A dog.", None], {}, TypeError, "sentence 2 is None"),
        (["A dog.", "a " * 6000], {}, package.InputError, "sentence 2: 11,999 characters"),
        (["A dog.", "a " * 2049], {}, package.InputError, "sentence 2: 2,049 pieces"),
        (["A dog."], {"beam": 0}, package.InputError, "beam is 0"),
    ],
)
def test_misuse_is_named(model_folder, sentences, options, kind, message):
    with pytest.raises(kind, match=message):
        package.load(model_folder).translate(sentences, **options)


@pytest.mark.parametrize("precision", ["bf16", pytest.param("int8", marks=x86)])
def test_a_fast_precision_decodes_much_the_same(finished, model_folder, precision):
    sources = list(read_lines(finished[0] / "results/demo/data/demo-en-de/clean/test.en"))
    exact, fast = (package.load(model_folder, precision=p).translate(sources) for p in ("fp32", precision))
    # This model is barely trained, so rounding decides many choices. Each output must still match its own sentence.
    own, next_one = (sacrebleu.corpus_chrf(fast, [lines]).score for lines in (exact, [*exact[1:], exact[0]]))
    assert own > 2 * next_one


def test_help_imports_no_torch():
    imports = run(sys.executable, "-X", "importtime", "-m", "aiayn", "--help").stderr
    assert "typer" in imports
    assert "torch" not in imports


def test_an_output_that_is_cut_or_far_too_short_gets_a_warning(model_folder, monkeypatch):
    translator, lengths = package.load(model_folder), [3, 51, 9]
    monkeypatch.setattr(
        translator,
        "_search",
        lambda *_: [Output([Hypothesis([300] * length, 0, 0)], length > 50) for length in lengths],
    )
    with pytest.warns(UserWarning) as caught:
        outputs = translator.translate(["a", "a", "", "a " * 100])
    assert [bool(output) for output in outputs] == [True, True, False, True]
    assert [str(warning.message) for warning in caught] == [
        "sentence 2: the translation was cut at its limit of 51 pieces.",
        "sentence 4: 100 pieces became 9, so the model may have left some out.",
    ]


def test_so_does_one_that_has_lost_a_sentence(model_folder, monkeypatch):
    translator, one = package.load(model_folder), "The dog sees a cat ."
    outputs = translator._stored.vocabulary.encode([one, one, f"{one} {one}"])
    monkeypatch.setattr(translator, "_search", lambda *_: [Output([Hypothesis(ids, 0, 0)], False) for ids in outputs])
    with pytest.warns(UserWarning, match="sentence 2: .* may have left some out") as caught:
        translator.translate([one, f"{one} {one}", f"{one} {one}"], split=False)
    assert len(caught) == 1


PEAK_OF_A_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


@pytest.mark.slow
def test_memory_does_not_grow_with_the_input(model_folder, tmp_path):
    def peak(count):
        source, output = tmp_path / "source", tmp_path / "output"
        write_lines(source, (f"{en} {n}" for n, (en, _) in zip(range(count), sentence_pairs(1), strict=False)))
        # A process's peak starts at its parent's, and pytest is larger than the command. So a small one starts it.
        command = [sys.executable, "-c", PEAK_OF_A_COMMAND, sys.executable, "-m", "aiayn", "translate", model_folder]
        with source.open("rb") as stdin, output.open("wb") as stdout:
            done = subprocess.run([*command, "--beam", "1"], stdin=stdin, stdout=stdout, stderr=subprocess.PIPE)
        assert (done.returncode, output.read_bytes().count(b"\n")) == (0, count)
        return int(done.stderr)

    few, many = peak(15_000), peak(150_000)
    print(f"Peak memory: {few:,} and {many:,}")
    assert many < 1.05 * few


def test_a_loaded_model_describes_itself_and_gives_a_plain_module(model_folder):
    from aiayn import load
    from aiayn.models.tensor_files import load_tensors

    model, weights = load(model_folder), load_tensors(model_folder / "model.safetensors")[0]
    count, before = sum(tensor.numel() for tensor in weights.values()), model.n_best(["The dog sees a cat."], 1)
    assert repr(model) == f"<Translator en to de: Transformer (N=1, d_model=32), {count:,} parameters, on cpu, fp32>"
    assert model.languages == ("en", "de") and model.module.state_dict().keys() == weights.keys()
    assert all(tensor.equal(weights[name]) and tensor.requires_grad for name, tensor in model.module.named_parameters())
    model.module.embedding.data.zero_()
    assert model.n_best(["The dog sees a cat."], 1) == before
