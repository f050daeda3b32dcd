"""Derive the WordNet table that groupcap ships from WordNet 3.0's database files.

    apt-get install wordnet-base
    python scripts/derive_wordnet.py /usr/share/wordnet

The table is one JSON object, compressed with xz. Synsets are numbered from 0 in the order of the
data files. Lists are kept as words in a string, which loads several times faster than JSON lists.

    format      1
    notice      WordNet's licence, which must accompany every copy
    names       for each synset, its lemma names
    hypernyms   for each synset, the numbers of its hypernyms and instance hypernyms
    senses      part of speech -> lemma -> the numbers of its synsets, commonest first
    counts      part of speech -> lemma -> how often WordNet's sense-tagged texts use it
    exceptions  part of speech -> irregular form -> its lemmas
"""

import argparse
import json
import lzma
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent.parent / "curation" / "core" / "scoring" / "data"
FILE_OF = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
POS_IN_SENSE_KEY = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
HYPERNYM_POINTERS = {"@", "@i"}


def rows(path: Path) -> Iterator[list[str]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if not line.startswith(" "):
            yield line.partition("|")[0].split()


def read_notice(folder: Path) -> str:
    lines = (folder / "data.verb").read_text(encoding="utf-8").splitlines()
    return "".join(
        re.sub(r"^ +\d+ ", "", line).rstrip() + "\n" for line in lines if line.startswith(" ")
    )


def derive(folder: Path) -> dict[str, Any]:
    synsets = [(pos, row) for pos, name in FILE_OF.items() for row in rows(folder / f"data.{name}")]
    number_of = {(pos, row[0]): str(number) for number, (pos, row) in enumerate(synsets)}

    names, hypernyms = [], []
    for pos, row in synsets:
        words_end = 4 + 2 * int(row[3], 16)
        # An adjective may carry its position, as in "galore(ip)".
        names.append(" ".join(re.sub(r"\(\w+\)$", "", word) for word in row[4:words_end:2]))
        pointers = range(words_end + 1, words_end + 1 + 4 * int(row[words_end]), 4)
        above = [row[at + 1] for at in pointers if row[at] in HYPERNYM_POINTERS]
        hypernyms.append(" ".join(number_of[pos, offset] for offset in above))

    counts: dict[str, Counter[str]] = {pos: Counter() for pos in FILE_OF}
    for sense_key, _, count in rows(folder / "cntlist.rev"):
        lemma, _, sense = sense_key.partition("%")
        counts[POS_IN_SENSE_KEY[sense[0]]][lemma] += int(count)

    return {
        "format": 1,
        "notice": read_notice(folder),
        "names": names,
        "hypernyms": hypernyms,
        "senses": {
            pos: {
                row[0]: " ".join(number_of[pos, offset] for offset in row[-int(row[2]) :])
                for row in rows(folder / f"index.{name}")
            }
            for pos, name in FILE_OF.items()
        },
        "counts": counts,
        "exceptions": {
            pos: {row[0]: " ".join(row[1:]) for row in rows(folder / f"{name}.exc")}
            for pos, name in FILE_OF.items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Derive groupcap's WordNet table.")
    parser.add_argument("wordnet", type=Path, help="the folder that holds data.noun")
    parser.add_argument("--out", type=Path, default=DATA)
    options = parser.parse_args()

    table = derive(options.wordnet)
    if "WordNet 3.0 " not in table["notice"]:
        parser.error(f"{options.wordnet} is not WordNet 3.0")
    content = json.dumps(table, separators=(",", ":"), sort_keys=True).encode()
    (options.out / "wordnet-3.0.json.xz").write_bytes(lzma.compress(content))
    (options.out / "WORDNET-LICENSE").write_text(table["notice"], encoding="utf-8")


if __name__ == "__main__":
    main()
