"""Every address here is on the loopback interface."""

import gzip
import json
import random
import socket
import time
from email.utils import formatdate
from itertools import islice

import pytest
from helpers import aiayn
from server import entry

from aiayn.config.catalog import Download
from aiayn.config.load import load_suite
from aiayn.data import download
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.errors import InputError

NAME, CONTENT = "toy/a.tgz", random.Random(0).randbytes(1 << 20)


class Clock:
    """Stands in for the `time` module, so that a wait takes no time."""

    waited = 0

    def sleep(self, seconds):
        self.waited += seconds

    def monotonic(self):
        return time.monotonic() + self.waited


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(download, "time", clock := Clock())
    return clock


@pytest.fixture
def closed_port():
    with socket.socket() as bound:  # It is ours, and does not listen.
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}/{NAME}"


@pytest.fixture
def fetch(site, tmp_path, clock):
    site.files[NAME] = CONTENT

    def fetch(*faults, expected=CONTENT, mirror=None, name=NAME, first=None):
        site.faults[name] = list(faults)
        listed = Download(**entry([first, f"{site.url}/{name}"] if first else f"{site.url}/{name}", expected))
        download.fetch(name, listed, mirror, tmp_path / "got", tmp_path / "partial")
        assert not (tmp_path / "partial").exists()
        return (tmp_path / "got").read_bytes()

    return fetch


@pytest.mark.parametrize(
    ("faults", "quarters"),
    [
        ([], [0]),
        (["cut", "cut"], [0, 2, 3]),
        (["cut, no length"], [0, 2]),
        (["cut", "no ranges"], [0, 2]),
        (["busy", "cut", "page"], [0, 0, 2, 2]),
    ],
    ids=str,
)
def test_a_download_goes_on_from_where_it_broke(fetch, site, faults, quarters):
    assert fetch(*faults) == CONTENT
    assert site.requests == [(NAME, quarter * len(CONTENT) // 4) for quarter in quarters]


def test_a_later_command_goes_on_too(fetch, site, clock):
    with pytest.raises(InputError, match=r"503.*resumes from byte 524,288.*--mirror"):
        fetch("cut", *["busy"] * 100)
    assert 590 < clock.waited < 660
    assert fetch() == CONTENT
    assert site.requests[-1] == (NAME, 524_288)


def test_a_server_that_has_answered_is_waited_for_as_long_as_it_asks(fetch, clock):
    assert fetch("retry after 5", "retry after 90") == CONTENT
    assert clock.waited == pytest.approx(95, abs=1)
    assert fetch(f"retry after {formatdate(time.time() + 200, usegmt=True)}", "retry after a while") == CONTENT
    assert clock.waited == pytest.approx(295, abs=4)
    with pytest.raises(InputError, match=r"429.*asks for a wait of 3,600 s"):
        fetch("retry after 3600")


@pytest.mark.slow
def test_a_timeout_is_retried(fetch, monkeypatch):
    monkeypatch.setattr(download, "_UNANSWERED", download._Patience(timeout=(1, 0.5), seconds=0.1))
    assert fetch("silent") == CONTENT


def test_with_no_network_it_fails_in_seconds(tmp_path, clock, closed_port):
    with pytest.raises(InputError, match="the server does not answer"):
        download.fetch(NAME, Download(**entry(closed_port, CONTENT)), None, tmp_path / "got", tmp_path / "partial")
    assert clock.waited < 5


@pytest.mark.parametrize("first", ["unreachable", "missing", "busy", "wrong", "wrong and cut", "cut for good"])
def test_the_next_address_serves_at_once_when_the_first_does_not(fetch, site, clock, closed_port, first):
    site.files |= {"busy": CONTENT, "wrong": CONTENT[::-1], "wrong_and_cut": CONTENT[::-1], "cut_for_good": CONTENT}
    site.faults = {name: ["cut"] * ("cut" in name) + ["busy"] * 99 for name in site.files if name != "wrong"}
    address = closed_port if first == "unreachable" else f"{site.url}/{first.replace(' ', '_')}"
    assert fetch(first=address) == CONTENT
    assert clock.waited == 0


def test_when_no_address_serves_each_is_named_with_its_cause(fetch, closed_port):
    with pytest.raises(InputError, match=r"a.tgz: the server does not answer; nor .*toy/b: the server answers 404"):
        fetch(name="toy/b", first=closed_port)


def test_a_wrong_file_is_named_and_not_kept(fetch, tmp_path):
    with pytest.raises(InputError, match=r"a.tgz: it is not the expected file.*SHA-256.*--mirror"):
        fetch(expected=CONTENT[::-1])
    with pytest.raises(InputError, match=r"a.tgz: it is an HTML page, not the expected file"):
        fetch("page")
    with pytest.raises(InputError, match=r"404.*DIR/toy/b.*--mirror"):
        fetch(name="toy/b")
    assert not (tmp_path / "got").exists()
    assert fetch() == CONTENT


@pytest.mark.parametrize("name", [NAME, "a.tgz"])
def test_a_mirrored_file_is_taken_first_and_checked_too(fetch, site, tmp_path, name):
    (tmp_path / "mirror/toy").mkdir(parents=True)
    (tmp_path / "mirror" / name).write_bytes(CONTENT)
    assert fetch(mirror=tmp_path / "mirror") == CONTENT
    with pytest.raises(InputError, match=f"mirror/{name} is not the expected file"):
        fetch(mirror=tmp_path / "mirror", expected=CONTENT[::-1])
    assert site.requests == []
    assert (tmp_path / "mirror" / name).read_bytes() == CONTENT


def toy_project(folder, address):
    """The `small` suite, on a few sentences that lie in folder/mirror."""
    (folder / "mirror/toy").mkdir(parents=True, exist_ok=True)
    downloads = {}
    for language, lines in zip(("en", "de"), zip(*islice(sentence_pairs(7), 30), strict=True), strict=True):
        name, content = f"toy/{language}.gz", gzip.compress("\r\n".join(lines).encode(), mtime=0)
        (folder / "mirror" / name).write_bytes(content)
        downloads[name] = entry(f"{address}/{name}", content)
    files = {split: [{"source": "toy/en.gz", "target": "toy/de.gz"}] for split in ("train", "dev", "test")}
    corpora = {"multi30k-en-de": files, "multi30k-en-de-lowercased": files, "multi30k-en-fr": files}
    (folder / "mirror/toy/trees").write_bytes(tree := b"(NP (NN tea))")
    downloads["toy/trees"] = entry(f"{address}/toy/trees", tree)
    treebanks = {"craft": {split: ["toy/trees"] for split in files}}
    (folder / "config.yaml").write_text(json.dumps(dict(downloads=downloads, corpora=corpora, treebanks=treebanks)))


@pytest.mark.slow
def test_a_silent_address_fails_in_seconds_and_a_mirror_then_serves(site, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:  # It takes connections, and never answers.
        toy_project(tmp_path, f"http://127.0.0.1:{silent.getsockname()[1]}")
        start = time.monotonic()
        failed = aiayn("reproduce", "small", "table2", "table3", "table4", cwd=tmp_path, ok=False)
        assert time.monotonic() - start < 30
        assert "--mirror DIR" in failed.stdout, "the reason is shown at once, and not only at the end"
        assert "--mirror DIR" in failed.stderr.split("results/small/downloads/toy/de.gz failed.")[1]
        aiayn("reproduce", "small", "data", "--mirror", "mirror", cwd=tmp_path)
    counts = json.loads((tmp_path / "results/small/data/multi30k-en-de/encoded/counts.json").read_text())
    assert counts["train"] == {"kept": 30}

    toy_project(tmp_path, site.url)  # Neither the address nor the mirror is part of the recipe.
    assert "Nothing to be done" in aiayn("reproduce", "small", "data", "-n", cwd=tmp_path).text


def test_the_listed_checksums_are_those_of_the_public_files(public_data):
    not_at_hand = ("wmt", "iwslt15/train")
    downloads = {name: file for name, file in load_suite("small").downloads.items() if not name.startswith(not_at_hand)}
    assert {name.partition("/")[0] for name in downloads} == {"iwslt15", "multi30k", "craft", "genia"}
    for name, listed in downloads.items():
        assert listed == Download(**entry(listed.url, (public_data / "mirror" / name).read_bytes()))
