"""Whether a captioner gives much the same answer to every group."""

from collections import Counter
from collections.abc import Mapping, Sequence

from modeling.core.metrics.tokenizer import tokenize_any_script

_MIN_ANSWERS = 20
_COMMONEST_SHARE = 0.25
_DISTINCT_SHARE = 0.1
# How much more repetitive than the references the answers must be. A release may have few topics.
_BEYOND_REFERENCES = 2


def find_collapse(
    predictions: Sequence[str], references: Sequence[Sequence[str]] = ()
) -> dict[str, int] | None:
    """If they have collapsed: the `answers` with words, how many are `distinct`, and the count of
    the `commonest`. Case and punctuation make no difference."""
    ours = _counts(predictions)
    if (answers := ours.total()) < _MIN_ANSWERS:
        return None
    commonest, distinct = max(ours.values()), len(ours)
    one_prevails = commonest >= _COMMONEST_SHARE * answers
    few_differ = distinct <= _DISTINCT_SHARE * answers
    if (one_prevails or few_differ) and (theirs := _counts([g[0] for g in references if g])):
        usual = max(theirs.values()) / theirs.total()
        one_prevails &= commonest / answers >= _BEYOND_REFERENCES * usual
        few_differ &= _BEYOND_REFERENCES * distinct <= len(theirs)
    if not (one_prevails or few_differ):
        return None
    return {"answers": answers, "distinct": distinct, "commonest": commonest}


def collapse_note(collapse: Mapping[str, int] | None) -> str:
    """What to tell the reader of the scores, or nothing if the answers have not collapsed."""
    if not collapse:
        return ""
    answers, distinct, commonest = (collapse[key] for key in ("answers", "distinct", "commonest"))
    found = f"all {answers:,} are the same sentence"
    if distinct > 1:
        found = (
            f"{answers:,} hold {distinct:,} different sentences, and one comes {commonest:,} times"
        )
    return f"The answers have collapsed: {found}, so they say little about the videos."


def _counts(texts: Sequence[str]) -> Counter[tuple[str, ...]]:
    return Counter(words for text in texts if (words := tuple(tokenize_any_script(text))))
