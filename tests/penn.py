"""Trees as nested lists, read the slow and obvious way. Shares no code with the package."""

import re
import sys
import zipfile

sys.setrecursionlimit(10_000)  # An untrained model's repaired tree may be hundreds of levels deep.


def read(text):
    """`(NP (DT a))` gives ["NP", ["DT", "a"]]. Fails unless the brackets balance."""
    stack = [[]]
    for token in text.replace("(", " ( ").replace(")", " ) ").split():
        if token == "(":
            stack.append([])
        elif token == ")":
            node = stack.pop()
            stack[-1].append(node if isinstance(node[0], str) else ["TOP", *node])
        else:
            stack[-1].append(token)
    [trees] = stack
    return trees


def stripped(node):
    """A list of the nodes that are left of this one, without traces and function tags."""
    label, *children = node
    if isinstance(children[0], str):
        return [[label, word] for word in children if label != "-NONE-"]
    children = [left for child in children for left in stripped(child)]
    return [[re.split("[-=]", label)[0], *children]] if children else []


def write(node):
    return node if isinstance(node, str) else f"({' '.join(map(write, node))})"


def leaves(node):
    """Each word, with its tag. Fails on an empty constituent, or on a word that has no tag of its own."""
    label, first, *rest = node
    if isinstance(first, str):
        assert not rest
        return [(label, first)]
    assert all(isinstance(child, list) for child in rest)
    return [leaf for child in (first, *rest) for leaf in leaves(child)]


def words(line):
    """Fails unless the line is one well-formed tree under TOP."""
    [tree] = read(line)
    assert tree[0] == "TOP" and line == write(tree)
    return [word for _, word in leaves(tree)]


def wsj_sample(public_data):
    """The text of each .mrg file, by name."""
    with zipfile.ZipFile(public_data / "mirror/ptb-sample/treebank.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".mrg"))
        return {name.split("/")[-1]: archive.read(name).decode() for name in names}
