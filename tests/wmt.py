"""Small archives with the member names of WMT14's own, and the kinds of dirt that those hold."""

import gzip
import io
import json
import tarfile
from itertools import islice

from server import entry

from aiayn.data.synthetic.grammar import sentence_pairs

CLEAN_PAIRS, HELD_OUT = 40, 6  # In each training corpus; in each of dev and test.
DIRT = [
    ("A bare\rCR stays in its line.", "Ein CR\r\rbleibt in der Zeile."),
    ("So do\u2028these\u0085two\x0cand this.", "Und auch diese zwei und jenes."),
    ("", "Nur eine Seite."),
    ("One side only.", " \t"),
    ("A soft hy\u00adphen\u00a0is here.", "Ein wei\u00adcher Strich ist hier."),
    ("English on both sides.", "English on both sides."),
    ("这是一行中文。", "这是一行中文。"),
    ("Allthespacesarelosthere.", "AlleLeerzeichensindweg."),
    ("word " * 4225, "Wort " * 4225),
    ("a b " * 334, "c d " * 334),
    ("Yes.", "Das ist sehr viel länger als die andere Seite, und gehört gar nicht dazu."),
    ("Twice the same.", "Zweimal das Gleiche."),
    ("Twice the same.", "Zweimal das Gleiche."),
    ("Not UTF-8.", "Stra\udcdfe"),
]


def _text(lines):
    return "".join(line + "\n" for line in lines).encode(errors="surrogateescape")


def _sgml(kind, lines):
    segments = [f'<seg id="{number}">{line}</seg>' for number, line in enumerate(lines, 1)]
    document = ['<doc sysid="ref" docid="1-en" genre="news" origlang="en">', "<p>", *segments, "</p>", "</doc>"]
    return _text([f'<{kind}set setid="newstest2014" srclang="any">', *document, f"</{kind}set>"])


def _archive(name, members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for member, content in {"._README": b"\0\5\26\7", "training/europarl-v7.cs-en.en": b"x\n", **members}.items():
            content = gzip.compress(content, mtime=0) if member.endswith(".gz") else content
            info = tarfile.TarInfo(member)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0) if name.endswith(".tgz") else buffer.getvalue()


def project(folder, site, first=("R&amp;D < 3", "F&amp;E < 3"), held_out=HELD_OUT, pairs=CLEAN_PAIRS, **config):
    """Serve the archives, and write a config.yaml that expects them. Returns each language's test references."""
    corpora = {
        "training-parallel-europarl-v7.tgz": ("training/europarl-v7.{xx}-en.{side}", ("de", "fr")),
        "training-parallel-commoncrawl.tgz": ("commoncrawl.{xx}-en.{side}", ("de", "fr")),
        "training-parallel-nc-v9.tgz": ("training/news-commentary-v9.{xx}-en.{side}", ("de", "fr")),
        "training-parallel-un.tgz": ("un/undoc.2000.fr-en.{side}", ("fr",)),
        "training-giga-fren.tar": ("giga-fren.release2.fixed.{side}.gz", ("fr",)),
    }
    archives, references = {name: {} for name in (*corpora, "dev.tgz", "test-full.tgz")}, {}
    for xx in ("de", "fr"):
        text = sentence_pairs(3, xx)
        dev, test = list(islice(text, held_out)), [first, *islice(text, held_out - 1)]
        references[xx] = [target for _, target in test]
        for index, (side, kind) in enumerate((("en", "src"), (xx, "ref"))):
            archives["dev.tgz"][f"dev/newstest2013.{side}"] = _text(pair[index] for pair in dev)
            member = f"test-full/newstest2014-{xx}en-{kind}.{side}.sgm"
            archives["test-full.tgz"][member] = _sgml(kind, [pair[index] for pair in test])
        for name, (member, languages) in corpora.items():
            if xx in languages:
                for side, lines in zip(("en", xx), zip(*DIRT, *islice(text, pairs), strict=True), strict=True):
                    archives[name][member.format(xx=xx, side=side)] = _text(lines)
    site.files |= {f"wmt/{name}": _archive(name, members) for name, members in archives.items()}
    config["downloads"] = {name: entry(f"{site.url}/{name}", content) for name, content in site.files.items()}
    (folder / "config.yaml").write_text(json.dumps(config))
    return references
