"""A model folder's search.json."""

import json
import sys

import pytest
from helpers import run

from aiayn.config.settings import SearchSettings
from aiayn.errors import InputError
from aiayn.models import stored_search


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "config.json").write_text('{"target_language": "de"}')
    return tmp_path


def values(folder):
    search = stored_search.load(folder)
    return search.beam, search.alpha, search.max_extra_length


def test_the_search_is_always_written(folder):
    stored_search.save(folder, SearchSettings())
    assert json.loads((folder / "search.json").read_text()) == {"beam": 4, "alpha": 0.6, "max_extra_length": 50}
    stored_search.save(folder, SearchSettings(beam=7, alpha=1.5, max_extra_length=3))
    assert values(folder) == (7, 1.5, 3)


def test_a_beam_that_an_n_best_list_widened_is_stored_as_it_was_used(folder):
    stored_search.save(folder, SearchSettings(beam=2, n_best=9))
    assert values(folder) == (9, 0.6, 50) and stored_search.load(folder).n_best == 1


def test_folders_of_earlier_releases_get_the_papers_search(folder):
    assert values(folder) == (4, 0.6, 50)
    (folder / "config.json").write_text('{"target_language": "symbols"}')
    assert values(folder) == (4, 0.3, 300)
    (folder / "config.json").write_text('{"target_language": "de"}')
    (folder / "search.json").write_text('{"max_extra_length": 9}')
    assert values(folder) == (4, 0.6, 9)


@pytest.mark.parametrize("text", ["{", "3", '{"beam": 0}'])
def test_a_damaged_file_is_named(folder, text):
    (folder / "search.json").write_text(text)
    with pytest.raises(InputError, match=r"search\.json is damaged"):
        stored_search.load(folder)


def test_it_imports_no_torch():
    run(sys.executable, "-c", "import sys, aiayn.models.stored_search; assert 'torch' not in sys.modules")
