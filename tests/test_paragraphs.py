import pytest

from aiayn.data import paragraphs


@pytest.mark.parametrize(
    ("sentences", "joined"),
    [
        (["“好。”", "走。"], "“好。”走。"),
        (["（好。）", "走。"], "（好。）走。"),
        (["“Good.”", "(Go.)", "Now."], "“Good.” (Go.) Now."),
    ],
)
def test_a_space_follows_a_closing_mark_only_where_it_follows_the_stop(sentences, joined):
    assert paragraphs.join(sentences) == joined
