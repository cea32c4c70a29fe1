"""The peer of `translate` and `score-pairs`: a short program around a CTranslate2 export, with sacremoses.

    python benchmarks/ctranslate2_program.py EXPORT SOURCE_LANGUAGE TARGET_LANGUAGE BEAM ALPHA N_BEST [SOURCES TARGETS]

It translates standard input or, given two files, scores their pairs. It stops a search by its own rule, which is a
little sooner than the paper's.
"""

import os
import sys
from pathlib import Path

import ctranslate2
import sentencepiece
from sacremoses import MosesDetokenizer, MosesTokenizer

BATCH = 96


class Peer:
    def __init__(self, folder: str, source: str, target: str, beam: str, alpha: str, n_best: str = "1") -> None:
        self.model = ctranslate2.Translator(folder, inter_threads=os.cpu_count(), intra_threads=1)
        self.pieces = sentencepiece.SentencePieceProcessor(model_file=f"{folder}/vocabulary.model")
        self.tokenizers, self.detokenizer = [MosesTokenizer(source), MosesTokenizer(target)], MosesDetokenizer(target)
        self.search = {"beam_size": int(beam), "length_penalty": float(alpha), "num_hypotheses": int(n_best)}

    def encode(self, lines: list[str], side: int) -> list[list[str]]:
        tokens = [self.tokenizers[side].tokenize(line, escape=False, return_str=True) for line in lines]
        return [self.pieces.encode(line, out_type=str) for line in tokens]

    def translate(self, lines: list[str]) -> list[str]:
        results = self.model.translate_batch(self.encode(lines, 0), max_batch_size=BATCH, **self.search)
        outputs = (self.pieces.decode(pieces).split() for result in results for pieces in result.hypotheses)
        return [self.detokenizer.detokenize(tokens, unescape=False) for tokens in outputs]

    def score(self, sources: list[str], targets: list[str]) -> list[float]:
        results = self.model.score_batch(self.encode(sources, 0), self.encode(targets, 1), max_batch_size=BATCH)
        return [sum(result.log_probs) for result in results]


if __name__ == "__main__":
    peer = Peer(*sys.argv[1:7])
    if sys.argv[7:]:
        pairs = (Path(name).read_text("utf-8").splitlines() for name in sys.argv[7:])
        print(*peer.score(*pairs), sep="\n")
    else:
        print(*peer.translate(list(sys.stdin)), sep="\n")
