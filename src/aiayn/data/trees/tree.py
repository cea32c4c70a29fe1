"""Constituency trees, held as the sequences that the parser reads and writes (Vinyals et al., 2015).

`(TOP (S (NP (PRP It)) (VP (VBZ works))))` is the words `It works` and the symbols
`(S (NP PRP )NP (VP VBZ )VP )S`. Nothing here recurses.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from aiayn.data.lines import compose, read_lines
from aiayn.errors import InputError

_MAX_DEPTH = 10_000  # The deepest trees of real treebanks have a few dozen levels.
_ROOTS = ("", "TOP", "ROOT", "Root", "VROOT", "S1")
_TOKEN = re.compile(r"(\s*)([()]|[^\s()]+)")
_FUNCTION_TAGS = re.compile(r"(?<=.)[-=].*")
_NOTES = ("ID", "CODE")
_TREE_ID = re.compile(r"\(ID [^\s()]+,[^\s()]+\)")  # As in (ID STORY,1.2), which marks a Penn historical corpus.


class Tree(NamedTuple):
    words: list[str]
    symbols: list[str]  # A part-of-speech tag stands for each word. The root, TOP, is left out.

    @property
    def tags(self) -> list[str]:
        return [symbol for symbol in self.symbols if is_tag(symbol)]

    def with_tags(self, tags: Iterable[str]) -> "Tree":
        new = iter(tags)
        return Tree(self.words, [next(new) if is_tag(symbol) else symbol for symbol in self.symbols])

    def __str__(self) -> str:
        words = iter(self.words)
        parts = (f" ({s} {next(words)})" if is_tag(s) else f" {s}" if s[0] == "(" else ")" for s in self.symbols)
        return f"(TOP{''.join(parts)})"


def is_tag(symbol: str) -> bool:
    return symbol[0] not in "()"


def words_of(sentence: str) -> list[str]:
    """The words of a tokenized sentence, with brackets escaped as they are in trees."""
    return sentence.replace("(", "-LRB-").replace(")", "-RRB-").split()


@dataclass
class _Open:
    """A bracket that has been opened and not yet closed."""

    label: str = ""
    first_word: int = 0
    holds_words: bool = False
    holds_brackets: bool = False


def read_trees(path: Path) -> Iterator[tuple[int, Tree]]:
    """Each tree of a file in the Penn format, with the line where it starts. Traces and function tags are dropped."""
    historical = path.suffix.lower() == ".psd" or any(map(_TREE_ID.search, read_lines(path, tidy=str)))
    return trees_in(read_lines(path, tidy=compose), str(path), historical)


def _is_a_word(token: str, tag: str, historical: bool) -> bool:
    """Whether a leaf is a word of the sentence.

    The Penn historical corpora have no -NONE- tag. They write an empty element as 0 or with a star, as in (C 0) and
    (NP *T*-1), and they keep notes and the tree's id in leaves.
    """
    if historical and (tag in _NOTES or token.startswith("*") or (token == "0" and not tag.startswith("NUM"))):
        return False
    return tag != "-NONE-"


def trees_in(lines: Iterable[str], name: str, historical: bool = False) -> Iterator[tuple[int, Tree]]:
    stack: list[_Open] = []
    tree, start = Tree([], []), 0

    def broken(problem: str) -> InputError:
        where = f" in the tree that starts on line {start}" if stack and start != number else ""
        return InputError(f"{name}, line {number}: {problem}{where}.")

    for number, line in enumerate(lines, 1):
        for gap, token in _TOKEN.findall(line.rstrip()):
            node = stack[-1] if stack else None
            if token == "(":
                if not node:
                    tree, start = Tree([], []), number
                elif node.holds_words:
                    raise broken(f"({node.label} holds both a word and a bracket")
                elif len(stack) >= _MAX_DEPTH:
                    raise broken(f"brackets are nested over {_MAX_DEPTH:,} deep, or are never closed")
                elif len(stack) > 1 and node.label in _ROOTS and (node.first_word or not node.label):
                    raise broken("a new tree begins, or a label is missing, before every bracket is closed")
                else:
                    if not node.holds_brackets and node.label not in _ROOTS:
                        node.label = _FUNCTION_TAGS.sub("", node.label)
                        tree.symbols.append(f"({node.label}")
                    node.holds_brackets = True
                stack.append(_Open(first_word=len(tree.words)))
            elif not node:
                raise broken("a closing bracket too many" if token == ")" else f"{token[:40]!r} is outside any tree")
            elif token == ")":
                if not (node.holds_words or node.holds_brackets):
                    raise broken(f"({node.label}) is empty; a word that is a bracket is written -LRB- or -RRB-")
                if node.holds_brackets and node.label not in _ROOTS:
                    if len(tree.words) > node.first_word:
                        tree.symbols.append(f"){node.label}")
                    else:  # The constituent contained only traces.
                        tree.symbols.pop()
                if len(stack) == 1:
                    if tree.words:
                        yield start, tree
                    elif not historical:  # There, a tree may hold just a note, such as a page number.
                        raise broken("there are only traces, and no word")
                stack.pop()
            elif not (node.label or node.holds_brackets):
                node.label = token
            # CRAFT has a few words with a thin space inside. Each part becomes a word, as it would in an input
            # sentence.
            elif node.holds_brackets or (node.holds_words and (" " in gap or gap.isascii())):
                raise broken(f"the word {token[:40]!r} has no tag of its own")
            else:
                node.holds_words = True
                if _is_a_word(token, node.label, historical):
                    tree.words.append(token)
                    tree.symbols.append(node.label)
    if stack:
        raise InputError(f"{name}, line {start}: the tree that starts here is never closed.")


def repair(words: list[str], symbols: list[str]) -> Tree:
    """Turn any sequence of symbols into a tree over exactly these words. A well-formed tree is returned unchanged.

    Surplus tags are dropped, and missing ones are added as XX after the last tag. Brackets are then added at the start
    and the end until they balance. A closing bracket takes its opener's label, and empty pairs are dropped.
    """
    tags = [index for index, symbol in enumerate(symbols) if is_tag(symbol)]
    surplus, after_last = set(tags[len(words) :]), tags[-1] + 1 if tags else 0
    symbols = [*symbols[:after_last], *["XX"] * (len(words) - len(tags)), *symbols[after_last:]]
    mended: list[str] = []
    labels: list[str] = []

    def close() -> None:
        label = labels.pop()
        if mended[-1][0] == "(":
            mended.pop()
        else:
            mended.append(f"){label}")

    for index, symbol in enumerate(symbols):
        if symbol[0] == ")":
            if not labels:
                labels.append(symbol[1:])
                mended.insert(0, f"({symbol[1:]}")
            close()
        elif index not in surplus:
            mended.append(symbol)
            if symbol[0] == "(":
                labels.append(symbol[1:])
    while labels:
        close()
    return Tree(words, mended)
