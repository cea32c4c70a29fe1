"""A model's tokenizer and vocabulary, in the form that AutoTokenizer loads with no code of ours.

Moses cannot be put in that form, so the tokenizer of a model that needs Moses has only its vocabulary. The program in
its card does the rest.
"""

from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from aiayn.data import bpe, lossless
from aiayn.data.bpe import EOS, PAD, UNK
from aiayn.data.tokenizers import ModelTokenizer
from aiayn.models.folder import StoredModel


def build(stored: StoredModel, ids: dict[str, int]) -> Any:
    """`ids` has each piece's id in the exported model, and lists the pieces in our order."""
    pieces = stored.vocabulary.pieces()
    end = pieces[EOS]
    tokenizer = Tokenizer(models.BPE(ids, _merges(ids), unk_token=pieces[UNK], byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence(_to_tokens(stored.tokenizer))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(f"$A {end}", special_tokens=[(end, ids[end])])
    tokenizer.decoder = decoders.Sequence(_to_text(stored.tokenizer))
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token=pieces[PAD],
        unk_token=pieces[UNK],
        eos_token=end,
        split_special_tokens=True,  # A sentence that mentions </s> does not end there.
        clean_up_tokenization_spaces=False,
        model_max_length=bpe.MAX_PIECES + 1,
        model_input_names=["input_ids", "attention_mask"],
    )


def _merges(ids: dict[str, int]) -> list[tuple[str, str]]:
    """sentencepiece joins the two neighbours that spell the earliest piece. So each way to split a piece is a merge."""
    splits = ((piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece)))
    return [(left, right) for left, right in splits if left in ids and right in ids]


def _to_tokens(ours: ModelTokenizer) -> list[Any]:
    """The steps that turn text into tokens with spaces between them, as `translate` does."""
    tidy = [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
    if ours.needs_moses:
        return tidy
    substitutes = [normalizers.Replace(character, plain) for character, plain in ours.substitutes.items()]
    steps = [normalizers.Replace("\ufeff", ""), *tidy, *substitutes, *tidy]
    escapes = [normalizers.Replace(character, escaped) for character, escaped in lossless.ESCAPES.items()]
    if ours.kind == "none":
        return [*steps, *escapes]
    # A line break marks the end of each token. Where the next token touches it, it becomes a joiner on the side of the
    # punctuation.
    return [
        *steps,
        normalizers.Replace(Regex(rf"(?! )(?:{lossless.WORD}|\X)\K"), "\n"),
        normalizers.Replace(Regex(r"\n(?= |\z)"), ""),
        *escapes,
        normalizers.Replace(Regex(rf"\n(?={lossless.LETTER})"), f"{lossless.JOINER} "),
        normalizers.Replace("\n", f" {lossless.JOINER}"),
    ]


def _to_text(ours: ModelTokenizer) -> list[Any]:
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    if not ours.needs_moses:
        if ours.kind == "lossless":
            steps.append(decoders.Replace(Regex(f" ?{lossless.JOINER}+ ?"), ""))
        # The escape character itself comes last, or it could start another escape.
        steps += [decoders.Replace(escaped, character) for character, escaped in reversed(lossless.ESCAPES.items())]
    return [*steps, decoders.Replace(Regex(r"\s+"), " "), decoders.Replace(Regex(r"\A | \z"), "")]
