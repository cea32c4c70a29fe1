"""Write synthetic sentences, with their translations or their trees."""

from itertools import islice

from aiayn.data.lines import write_lines
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.steps.common import Job


def run(job: Job) -> None:
    sizes, languages = job.settings.reading.synthetic, job.settings.languages
    assert sizes
    pairs = sentence_pairs(sizes.seed, languages[1])
    # Test and dev come first, so that asking for more training pairs does not change them.
    for split, count in (("test", sizes.test), ("dev", sizes.dev), ("train", sizes.train)):
        for language, lines in zip(languages, zip(*islice(pairs, count), strict=True), strict=True):
            write_lines(job.folder / f"{split}.{language}", lines)
