"""Take English captions apart into who acts and what they do, to be joined again as sentences."""

import re
from dataclasses import dataclass
from functools import lru_cache

from curation.core.scoring import wordnet
from curation.core.scoring.tagger import nouns_and_verbs


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PERSONS = _set_of("""
    person man woman boy girl child kid baby toddler lady guy someone somebody individual adult
    teenager teen male female gentleman player athlete chef worker instructor he she
""")
_PEOPLE = frozenset({"people", "men", "women", "children", "ladies", "babies", "they"}) | {
    f"{person}s" for person in _PERSONS
}
_HUMANS = _PERSONS | _PEOPLE
_CROWDS = frozenset({"group", "couple", "team", "crowd", "band", "family", "class"})
# Not "of" or "to": what comes before them is seldom whole.
_ADJUNCTS = _set_of("""
    in on at with using into onto for from by inside outside outdoors indoors near during through
    across over under along around behind
""")
_NEED_A_PLACE = _set_of(
    "putting placing inserting sticking laying keeping getting taking giving having"
)
_FUNCTION_WORDS = _ADJUNCTS | _set_of("""
    a an the is are was were be being been and or of to his her their its it this that some as while
    then up down out off has have who he she they him them there very 's s
""")
_PROGRESSIVE = re.compile(r"(?:[\w'-]+ ){1,4}(?:is|are) \w{2,}ing\b")
_CLAUSE_BREAK = re.compile(
    r"[,;:()\"]|\b(?:and|while|whilst|as|then|but|when|before|after|who|which|that|where|so"
    r"|because|until|or)\b"
)
_FINITE = _set_of("is are was were has have can shows")
_ASKING = frozenset({"what", "why", "if"})
_WORD = re.compile(r"[\w'-]+")


@dataclass(frozen=True)
class Action:
    opening: str  # "a boy is"
    predicate: tuple[str, ...]  # ("playing", "a", "guitar", "on", "a", "stage")
    ends: tuple[int, ...]  # the lengths at which the predicate is whole: (3, 6)

    def sentence(self, opening: str | None = None, end: int | None = None) -> str:
        return " ".join([opening or self.opening, *self.predicate[:end]])


def is_progressive(caption: str) -> bool:
    """Whether a lower-case caption starts as "a boy is playing" does."""
    return _PROGRESSIVE.match(caption) is not None


@lru_cache(maxsize=1 << 15)
def actions_in(description: str) -> tuple[Action, ...]:
    """What each clause says is being done: "a man pours tea" gives "a man is pouring tea"."""
    tags = {token.start: token.pos for token in nouns_and_verbs(description)}
    breaks = [0, *(at for m in _CLAUSE_BREAK.finditer(description) for at in m.span())]
    actions = []
    opening = None
    for start, end in zip(breaks[::2], [*breaks[1::2], len(description)], strict=True):
        found = list(_WORD.finditer(description, start, end))
        words = [word[0] for word in found]
        nouns = {word[0] for word in found if tags.get(word.start()) == wordnet.NOUN}
        verbs = [n for n, word in enumerate(found) if tags.get(word.start()) == wordnet.VERB]
        subject = words[: verbs[0]] if verbs else words
        if opening is None or (verbs and _starts_anew(subject)):
            opening = _opening(subject, nouns, opening)
        elif not nouns.isdisjoint(subject):
            continue  # The "and" joined two nouns, so the verb's subject is unclear.
        for verb in verbs if opening else ():
            if verb == verbs[0] or _keeps_the_subject(words, verb):
                last = next(
                    (n for n in range(verb + 1, len(words)) if _ends(words, verbs, n)), None
                )
                if action := _action(str(opening), words[verb:last], nouns):
                    actions.append(action)
    return tuple(actions)


def general_opening(opening: str) -> str:
    """ "a boy is" becomes "a person is"; "a dog is" stays."""
    *_, noun, verb = opening.split()
    if noun not in _HUMANS:
        return opening
    return "a person is" if verb == "is" else "people are"


@lru_cache(maxsize=1 << 16)
def base_forms(text: str) -> tuple[str, ...]:
    """A lower-case text's content words, so that "dances" meets "dancing"."""
    words = re.findall(r"[^\W_]+", text)
    return tuple(dict.fromkeys(_base(word) for word in words if word not in _FUNCTION_WORDS))


@lru_cache(maxsize=1 << 16)
def _base(word: str) -> str:
    forms = [*wordnet.lemmas(word, wordnet.VERB), *wordnet.lemmas(word, wordnet.NOUN)]
    return word if word in _PEOPLE else min(forms, key=len, default=word)


def _starts_anew(subject: list[str]) -> bool:
    return not _HUMANS.isdisjoint(subject) or subject[:1] in (["a"], ["an"], ["the"])


def _keeps_the_subject(words: list[str], verb: int) -> bool:
    """Of a clause's later verbs, true for "shows how to fold" and "sits folding"."""
    if words[verb - 2 : verb] == ["how", "to"]:
        return True
    return words[verb].endswith("ing") and _HUMANS.isdisjoint(words[verb - 1 : verb])


def _ends(words: list[str], verbs: list[int], at: int) -> bool:
    """Whether a second statement starts here, as in "a man typing on a keyboard shows"."""
    return words[at] in _FINITE or (
        at in verbs and not words[at].endswith("ing") and words[at - 1] != "to"
    )


def _action(opening: str, words: list[str], nouns: set[str]) -> Action | None:
    doing = gerund(words[0])
    if doing is None:
        return None
    predicate = (doing, *words[1:])
    ends = _cuts(predicate, nouns)
    if len(words) == 1 or (words[-1] in nouns and _ASKING.isdisjoint(words)):
        ends.append(len(words))
    return Action(opening, predicate[: ends[-1]], tuple(ends)) if ends else None


def _cuts(predicate: tuple[str, ...], nouns: set[str]) -> list[int]:
    cuts = [n for n in range(2, len(predicate)) if predicate[n] in _ADJUNCTS]
    cuts = [n for n in cuts if predicate[n - 1] in nouns]
    return cuts[1:] if predicate[0] in _NEED_A_PLACE else cuts


def _opening(subject: list[str], nouns: set[str], inherited: str | None) -> str | None:
    for word in subject:
        if word in _PEOPLE or word in _CROWDS:
            vague = word in _CROWDS or word == "they"
            return "people are" if vague else f"{word} are"
        if word in _PERSONS:
            if word in ("he", "she") and inherited:
                return inherited
            vague = word in ("he", "she", "someone", "somebody", "individual")
            return "a person is" if vague else _one(word)
    heads = [n for n, word in enumerate(subject) if word in nouns]
    if not heads:
        return inherited
    head = heads[0]
    while head + 1 in heads:
        head += 1
    plural = any(form != subject[head] for form in wordnet.lemmas(subject[head], wordnet.NOUN))
    return f"{subject[head]} are" if plural else _one(subject[head])


def _one(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun} is"


@lru_cache(maxsize=1 << 14)
def gerund(verb: str) -> str | None:
    """None for a past form, which in a caption is mostly passive."""
    lemmas = wordnet.lemmas(verb, wordnet.VERB)
    if verb.endswith("ing") and set(lemmas) - {verb}:
        return verb
    if not lemmas or not (verb.endswith("s") or lemmas == [verb]):
        return None
    lemma = max(lemmas, key=lambda form: wordnet.use_count(form, wordnet.VERB))
    # WordNet lists the irregular spellings, such as "running" and "tying".
    for spelling in (f"{lemma}{lemma[-1]}ing", f"{lemma[:-2]}ying"):
        if lemma in wordnet.lemmas(spelling, wordnet.VERB) and spelling != f"{lemma}ing":
            return spelling
    return re.sub(r"(?<![eoy])e$", "", lemma) + "ing"
