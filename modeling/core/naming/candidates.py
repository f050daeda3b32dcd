"""Names that might suit some videos, ranked by their words alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from curation.core.mining.lexicon import EMPTY_NOUNS, FUNCTION_WORDS, noun_lemma
from curation.core.scoring.wordnet import NOUN, VERB
from modeling.core.consensus.descriptions import gist
from modeling.core.consensus.phrases import base_forms
from modeling.core.naming.clauses import NOUNS, PERSON, Deed, Thing, read_caption, tagged
from modeling.core.naming.kinds import is_artifact, is_person, is_substance, kinds_of

__all__: list[str] = []

Video = tuple[str, ...]
Ideas = frozenset[str]


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SAY_NOTHING = FUNCTION_WORDS | _set_of("person people do use thing video perform")
# These verbs are no name by themselves.
_LIGHT = _set_of("""
    doing making playing using putting taking giving getting holding moving wearing watching having
    performing going working placing setting adding applying preparing practicing trying turning
""")
# Of a person, these say too little.
_POSTURES = _set_of("sitting laying lying")
_NEED_A_PLACE = _set_of("putting placing setting inserting sticking laying")
_DONE = {"a sport", "exercises"}
_PLACES = _set_of("in on at under underwater")
_NO_TOPIC = EMPTY_NOUNS | _set_of("camera hand other day home room air floor ground")
_TOO_WIDE = {"furniture", "clothing", "a plant", "a weapon"}
_YOUNG = _set_of("baby babies child children kid kids toddler toddlers")


@dataclass(frozen=True)
class Candidate:
    """`form` is "deed" (rowing a boat), "place" (on a river) or "topic" (a boat)."""

    text: str
    source: str
    form: str = "deed"
    # How many videos' captions gave a phrase of this form and these ideas, where that is known.
    witnesses: int | None = None

    @property
    def ideas(self) -> Ideas:
        return ideas_in(self.text)


@lru_cache(maxsize=1 << 16)
def ideas_in(text: str) -> Ideas:
    """The base forms of the words that say something."""
    return frozenset(base_forms(text.lower())) - _SAY_NOTHING


@lru_cache(maxsize=1 << 14)
def ideas_implied(caption: str) -> Ideas:
    """Those of the caption, and of the kinds that its words fall under."""
    words, tags = tagged(gist(caption))
    kinds = [
        kind
        for word, tag in zip(words, tags, strict=True)
        if tag in NOUNS or tag.startswith("verb")
        for kind in kinds_of(word, NOUN if tag in NOUNS else VERB)
    ]
    return ideas_in(caption).union(ideas_in(" ".join(words)), *map(ideas_in, kinds))


class Mentions:
    """Which of some videos have a caption with all of a name's ideas."""

    def __init__(self, videos: Sequence[Video]) -> None:
        self.videos = videos
        self._captions: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        for at, video in enumerate(videos):
            for number, caption in enumerate(video):
                for idea in ideas_implied(caption):
                    self._captions[idea].add((at, number))

    def ideas(self) -> Ideas:
        return frozenset(self._captions)

    def of(self, ideas: Ideas) -> Counter[int]:
        """For each video that has any, the number of such captions."""
        sets = [self._captions.get(idea, set()) for idea in ideas] or [set()]
        return Counter(at for at, _ in set.intersection(*sets))

    def share(self, ideas: Ideas) -> float:
        """Of the videos. What only one of several captions says counts for less."""
        weights = (
            1.0 if count > 1 else 0.6 + 0.4 / len(self.videos[at])
            for at, count in sorted(self.of(ideas).items())
        )
        return sum(weights) / max(len(self.videos), 1)


def candidates_from(videos: Iterable[Video], *, sentences: bool) -> list[Candidate]:
    """One for each set of ideas, in its commonest wording. `sentences` keeps who is acting."""
    votes: defaultdict[tuple[Ideas, str], Counter[Candidate]] = defaultdict(Counter)
    witnesses: defaultdict[tuple[Ideas, str], set[int]] = defaultdict(set)
    for at, video in enumerate(videos):
        for caption in video:
            for candidate in _candidates_in(caption, sentences):
                if candidate.ideas:
                    votes[candidate.ideas, candidate.form][candidate] += 1
                    witnesses[candidate.ideas, candidate.form].add(at)
    return [
        replace(max(wordings.items(), key=_appeal)[0], witnesses=len(witnesses[key]))
        for key, wordings in votes.items()
    ]


def _appeal(wording: tuple[Candidate, int]) -> tuple[bool, float]:
    candidate, votes = wording
    words = candidate.text.split()
    # "A guitar" reads better in a name than "the guitar", or a hurried writer's bare "guitar".
    weight = 3.0 if {"a", "an"} & set(words) else 1
    weight /= 8 if "something" in words else 3 if "the" in words else 1
    return candidate.source == "caption", votes * weight


@lru_cache(maxsize=1 << 13)
def _candidates_in(caption: str, sentences: bool) -> tuple[Candidate, ...]:
    deeds, things = read_caption(caption)
    found = []
    for deed in deeds:
        for subject, general in _subjects(deed.subject, sentences):
            for text, source, form in _predicates(deed):
                if form == "deed" or is_person(deed.subject.head):
                    name = f"{subject} {text}" if subject else text.removesuffix(" something")
                    found.append(Candidate(name, "wordnet" if general else source, form))
    for thing in things:
        if _is_topic(thing):
            found += [Candidate(*wording, "topic") for wording in _wordings(thing, alone=True)]
    return tuple(dict.fromkeys(found))


def _is_topic(thing: Thing) -> bool:
    if thing.head in _YOUNG:
        return True
    return not is_person(thing.head) and _NO_TOPIC.isdisjoint((thing.head, noun_lemma(thing.head)))


def _subjects(subject: Thing, sentences: bool) -> Iterator[tuple[str, bool]]:
    """Who is acting, and whether that is a generalisation. Empty stands for anybody."""
    if is_person(subject.head):
        anybody = "people" if subject.plural else PERSON.spelt()
        yield anybody if sentences else "", False
        if not (sentences or subject.head in _YOUNG):
            return
    for text, source in _wordings(subject, alone=True):
        yield text, source == "wordnet"


def _wordings(thing: Thing, *, alone: bool = False) -> Iterator[tuple[str, str]]:
    if alone and thing.determiner not in ("a", ""):
        thing = replace(thing, determiner=_own_determiner(thing))
    yield thing.spelt(), "caption"
    if thing.adjective:
        yield thing.spelt(in_full=True), "caption"
    for kind in kinds_of(thing.head, NOUN):
        if not (alone and kind in _TOO_WIDE):
            yield kind.removeprefix("the ") if alone else kind, "wordnet"


def _own_determiner(thing: Thing) -> str:
    """For a thing that opens a name, where "the" and "their" would refer to nothing."""
    if thing.plural:
        return ""
    if (
        is_person(thing.head)
        or is_artifact(thing.head)
        or "an animal" in kinds_of(thing.head, NOUN)
    ):
        return "a"
    return "the" if thing.determiner == "the" and not is_substance(thing.head) else ""


def _predicates(deed: Deed) -> Iterator[tuple[str, str, str]]:
    """Ways to say the deed or a part of it, each with its source and form."""
    things = list(_wordings(deed.thing)) if deed.thing else []
    places = list(_wordings(deed.place)) if deed.place else []
    for verb in dict.fromkeys([deed.verb, *kinds_of(deed.verb, VERB)]):
        source = "caption" if verb == deed.verb else "wordnet"
        if (
            verb not in _LIGHT
            and not (verb in _POSTURES and is_person(deed.subject.head))
            and " " not in verb
            and not (deed.thing and is_person(deed.thing.head))
        ):
            yield f"{verb} something" if deed.transitive else verb, source, "deed"
        elif " " in verb and not deed.transitive:
            yield verb, source, "deed"
        for thing, origin in things if verb not in _NEED_A_PLACE else ():
            if origin == "caption" or verb not in ("doing", "performing") or thing in _DONE:
                yield f"{verb} {thing}", max(source, origin), "deed"
        if deed.thing or not deed.transitive:
            start = f"{verb} {things[0][0]}" if things else verb
            for place, origin in places:
                yield f"{start} {deed.preposition} {place}", max(source, origin), "deed"
    has_tool = deed.place is not None and is_artifact(deed.place.head)
    for place, origin in places:
        if deed.preposition in _PLACES and not deed.transitive:
            yield f"{deed.preposition} {place}", origin, "place"
        elif deed.preposition == "with" and deed.thing and has_tool:
            yield f"using {place}", origin, "deed"
