import os
import shutil
import warnings
from pathlib import Path

import pytest

from tests.tiny_nli import build_tiny_nli


@pytest.fixture(scope="session")
def tiny_nli(tmp_path_factory):
    return str(build_tiny_nli(tmp_path_factory.mktemp("models") / "tiny-nli"))


@pytest.fixture(scope="session")
def wordnet_folder():
    """WordNet 3.0's own files: NLTK's copy, or Debian's."""
    import nltk

    places = [Path(root, "corpora", "wordnet") for root in nltk.data.path]
    for folder in (*places, Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet"))):
        if (folder / "data.noun").is_file():
            return folder
    pytest.skip("WordNet 3.0 is absent; install wordnet-base, or unzip it under NLTK_DATA")


@pytest.fixture(scope="session")
def nltk_wordnet(wordnet_folder, tmp_path_factory):
    import nltk
    from nltk.corpus.reader import WordNetCorpusReader

    class Reader(WordNetCorpusReader):
        def map_wn(self, version="wordnet"):
            """The mapping to other versions of WordNet would need NLTK's downloads."""

    # The reader wants the names of the 45 lexicographer files, which Debian leaves out.
    root = tmp_path_factory.mktemp("nltk_data")
    for path in wordnet_folder.iterdir():
        if path.is_file():
            shutil.copy(path, root)
    (root / "lexnames").write_text("".join(f"{n} file{n} 1\n" for n in range(45)))
    nltk.data.path.append(str(root))
    with warnings.catch_warnings(action="ignore"):
        reader = Reader(str(root), None)
    yield reader
    nltk.data.path.remove(str(root))
