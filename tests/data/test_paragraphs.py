"""Joining the translations of a paragraph's sentences."""

import pytest

from aiayn.data import paragraphs


@pytest.mark.parametrize(
    "first", ["好。", "“好。”", "（好。）", "“他说：‘好！’”", '"好？"', "「はい。」", "《好。》", "好……"]
)
def test_no_space_follows_a_chinese_or_japanese_sentence(first):
    assert paragraphs.join([first, "走。"]) == f"{first}走。"


@pytest.mark.parametrize(
    "first", ["Good.", "“Good.”", "(Good.)", "Well…", "« Bien. »", "“좋아요.”", "He said 好。 Then left."]
)
def test_a_space_follows_any_other(first):
    assert paragraphs.join([first, "Go."]) == f"{first} Go."
