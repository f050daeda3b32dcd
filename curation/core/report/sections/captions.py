"""The captions' lengths, and their commonest words."""

from collections import Counter
from collections.abc import Iterator, Mapping

from curation.core.english_only import why_not_english
from curation.core.formats.groups import caption_length
from curation.core.languages import other_script
from curation.core.report.dataset import Dataset
from curation.core.report.histograms import histogram
from curation.core.report.items import Bar, BarChart, Figure, Item, LeftOut
from curation.core.report.summaries import SUMMARY_HEADER, summary_rows
from curation.core.report.tabulating import number_table, shortened
from curation.core.report.tokens import lemmas_in, words_in
from curation.core.scoring.wordnet import NOUN, VERB

_MAX_WORD_LENGTH = 24


def captions(dataset: Dataset, top_words: int) -> Iterator[Item]:
    if not dataset.captions:
        yield LeftOut("The captions' lengths and words", "No split has captions.")
        return
    yield from _lengths(dataset)
    texts = Counter(caption for own in dataset.captions.values() for caption in own)
    if reason := why_not_english("The tagger", dataset.language, texts):
        yield LeftOut("The commonest verbs and nouns", f"{reason} All words are counted instead.")
        counts: Counter[str] = Counter()
        for text, count in texts.items():
            counts.update(dict.fromkeys(words_in(text), count))
        yield from _commonest(
            {dataset.unit: counts}, texts.total(), top_words, dataset.without_test
        )
    else:
        yield from _verbs_and_nouns(dataset, top_words)


def _lengths(dataset: Dataset) -> Iterator[Item]:
    lengths = {split: list(map(caption_length, own)) for split, own in dataset.captions.items()}
    title = f"Lengths of the captions, in {dataset.unit}s"
    header = ["Split", *SUMMARY_HEADER]
    yield number_table("lengths", title, dataset.without_test, header, [*summary_rows(lengths)])
    yield histogram(
        "lengths", title, dataset.without_test, lengths, f"Length in {dataset.unit}s", "captions"
    )


def _verbs_and_nouns(dataset: Dataset, top_words: int) -> Iterator[Item]:
    texts = Counter(
        (line.caption, line.raw.get("source") == "mined")
        for split in dataset.captions
        for line in dataset.lines(split)
        if line.caption
    )
    english = [key for key in texts if not other_script(key[0])]
    found: dict[str, Counter[str]] = {VERB: Counter(), NOUN: Counter()}
    for key, lemmas in zip(english, lemmas_in(english), strict=True):
        for lemma, pos in lemmas:
            found[pos][lemma] += texts[key]
    total = sum(texts[key] for key in english)
    note = (
        " Words are in their base form, as a tagger based on WordNet finds them, without modal "
        "verbs and the verbs be and have."
    )
    if unread := texts.total() - total:
        note += f" Captions in another script than Latin are not counted ({unread:,})."
    kinds = {"verb": found[VERB], "noun": found[NOUN]}
    yield from _commonest(kinds, total, top_words, note + dataset.without_test)


def _commonest(
    kinds: Mapping[str, Counter[str]], total: int, top: int, note: str
) -> Iterator[Item]:
    """Each kind of word has the number of captions that hold each of its words."""
    ranked = {
        kind: sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:top]
        for kind, counts in kinds.items()
        if counts
    }
    for kind in kinds:
        if kind not in ranked:
            yield LeftOut(f"The commonest {kind}s", "None was found in the captions.")
            continue
        yield number_table(
            f"{kind}s",
            f"The commonest {kind}s",
            f"Distinct {kind}s in the {total:,} captions: {len(kinds[kind]):,}.{note}",
            [kind.capitalize(), "Captions", "Share (%)"],
            [[word, count, round(100 * count / total, 4)] for word, count in ranked[kind]],
        )
    if ranked:
        panels = {
            f"Captions with the {kind}": [Bar(shortened(w, _MAX_WORD_LENGTH), n) for w, n in words]
            for kind, words in ranked.items()
        }
        yield Figure(
            "words",
            f"The commonest {' and '.join(f'{kind}s' for kind in ranked)}",
            f"Of {total:,} captions.{note}",
            BarChart(panels),
            [
                {"kind": kind, "word": word, "captions": count}
                for kind, words in ranked.items()
                for word, count in words
            ],
        )
