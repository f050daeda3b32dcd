"""The verb phrases of a sentence, in a normal form: "chop the onions" is "chop onion".

A statement is read with the tagger. A command is read by rule, because taggers take the verbs of
"heat oil" and "season the chicken" for nouns, and recipes list things without commas.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from curation.core.mining import lexicon
from curation.core.mining.lexicon import CONJUNCTIONS, DETERMINERS, FUNCTION_WORDS, PORTIONS
from curation.core.scoring.tagger import split_words, tag_sentences
from curation.core.scoring.text import clean_caption

_STOPS = frozenset(".!?;:")
_OPENERS = frozenset({"also", "and", "first", "next", "now", "then", ","})
_PREAMBLES = frozenset({"in", "once", "when"})
_NO_COMMAND_AFTER = DETERMINERS | {"and", "i", "they", "to", "we", "you"}
_VERB_TAGS = ("verb", "verbs", "verbing", "verbed")
_NOUN_TAGS = ("noun", "nouns")
_LATE_PARTICLES = lexicon.PARTICLES | {"on"}
_ENDS_A_CLAUSE = ("stop", "and", "while")
# They attach a time, a reason or a comparison, and not what is acted on.
_LOOSE_PREPOSITIONS = frozenset({"about", "after", "as", "before", "by", "during", "for", "like"})


class Phrase(NamedTuple):
    """A verb phrase in base forms. `link` is a particle, a preposition or empty."""

    verb: str
    link: str
    noun: str

    @property
    def head(self) -> str:
        return self.noun.rpartition(" ")[2]

    def __str__(self) -> str:
        return " ".join(filter(None, self))


class PhraseFinder:
    """Finds verb phrases. `sentences` show which nouns go together, as in "chicken stock"."""

    def __init__(self, sentences: Iterable[str] = ()) -> None:
        self._words: Counter[str] = Counter()
        self._adjacent: Counter[tuple[str, str]] = Counter()
        self._listed: Counter[tuple[str, str]] = Counter()
        for sentence in sentences:
            words = [lexicon.noun_lemma(word) for word in words_of(sentence)]
            self._words.update(words)
            self._adjacent.update(pairwise(words))
            triples = zip(words, words[1:], words[2:], strict=False)
            self._listed.update((a, b) for a, between, b in triples if between in CONJUNCTIONS)

    def phrases(self, text: str) -> list[Phrase]:
        """A text's phrases, each once and in order. Empty ones, such as "add it", are left out."""
        return self.phrases_of_each([text])[0]

    def phrases_of_each(self, texts: Sequence[str]) -> list[list[Phrase]]:
        """`phrases` for many texts, which are tagged together."""
        sentences = [
            (number, words, command_in(words))
            for number, text in enumerate(texts)
            for words in _sentences(words_of(text))
        ]
        tags = iter(tag_sentences([words for _, words, command in sentences if not command]))
        found: list[list[Phrase]] = [[] for _ in texts]
        for number, words, command in sentences:
            found[number] += (
                self._of_command(command) if command else self._of_statement(words, next(tags))
            )
        return [list(filter(_is_informative, dict.fromkeys(own))) for own in found]

    def _of_command(self, words: list[str]) -> Iterator[Phrase]:
        waiting: list[str] = []  # "peel" in "peel and grate the potatoes"
        for verb, *rest in _clauses(words):
            waiting.append(verb)
            if not rest:
                continue
            link = rest.pop(0) if rest[0] in lexicon.PARTICLES else ""
            objects = list(self._direct_objects(rest))
            if rest[:1] == ["in"] and verb in lexicon.TAKE_IN:
                objects = [
                    noun for noun in self._direct_objects(rest[1:]) if not lexicon.is_vessel(noun)
                ]
            for noun in objects:
                yield from (_phrase(each, link if each == verb else "", noun) for each in waiting)
            waiting.clear()

    def _direct_objects(self, words: Sequence[str]) -> Iterator[str]:
        """The direct objects that the words start with: "a pinch of salt pepper and olive oil"."""
        runs: list[list[str]] = [[]]
        for word in words:
            if word == "of":
                is_portion = runs[-1] and lexicon.noun_lemma(runs[-1][-1]) in PORTIONS
                if len(runs) > 2 and not is_portion:
                    break
                runs[-1].clear()
            elif word in CONJUNCTIONS or word in DETERMINERS:
                runs.append([])
            elif word in FUNCTION_WORDS:
                break
            else:
                runs[-1].append(word)
        for run in runs:
            nouns = [lexicon.noun_lemma(word) for word in run]
            for place, noun in enumerate(nouns):
                after = nouns[place + 1] if place + 1 < len(nouns) else None
                if noun in PORTIONS or (after and self._belong_together(noun, after)):
                    continue
                if place and self._is_compound(run[place - 1], noun):
                    yield f"{run[place - 1]} {noun}"
                elif not lexicon.is_modifier(run[place]) and not (after and noun.endswith("ing")):
                    yield noun

    def _of_statement(self, words: list[str], tags: list[str]) -> Iterator[Phrase]:
        tags = [*tags, "stop", "stop"]
        for place, word in enumerate(words):
            if tags[place] not in _VERB_TAGS or not (verb := lexicon.verb_lemma(word)):
                continue
            before = tags[place - 1] if place else "stop"
            if before in ("a", "the", "adjective") and words[place - 1] not in ("her", "'s"):
                continue  # "a running start"
            start, link = place + 1, ""
            if tags[place] == "verbed" and (before == "be" or tags[start] not in ("a", "the")):
                continue  # passive
            if start < len(words) and words[start] in lexicon.PREPOSITIONS:
                start, link = start + 1, words[start]
                if link in _LOOSE_PREPOSITIONS or link == "of" or verb in lexicon.POSTURES:
                    continue
                if (
                    word == verb
                    and before not in ("to", "nouns")
                    and lexicon.is_mostly_a_noun(word)
                ):
                    continue  # "does a flip and trick on the rope"
            noun, end = self._object(words, tags, start)
            following = words[end] if end < len(words) else ""
            if not link and following in _LATE_PARTICLES and tags[end + 1] in _ENDS_A_CLAUSE:
                link = following  # "takes the lid off"
            phrase = _phrase(verb, link, noun)
            if noun and (
                link or verb not in lexicon.NEED_A_PARTICLE or lexicon.is_action(phrase.head)
            ):
                yield phrase

    def _object(self, words: list[str], tags: list[str], start: int) -> tuple[str, int]:
        """The noun of the noun phrase at `start`, or nothing, and where that phrase ends."""
        end = start
        while tags[end] in ("a", "the", "adjective"):
            end += 1
        first = end
        while tags[end] in _NOUN_TAGS and (end == first or tags[end - 1] == "noun"):
            end += 1
        if end == first or (first == start and lexicon.is_modifier(words[end - 1])):
            return "", end
        head, after = lexicon.noun_lemma(words[end - 1]), words[end] if end < len(words) else ""
        if after == "'s" or (after == "of" and head in PORTIONS | lexicon.EMPTY_NOUNS):
            return self._object(words, tags, end + 1)
        if end - start > 1 and self._is_compound(words[end - 2], head):
            return f"{words[end - 2]} {head}", end
        return head, end

    def _is_compound(self, word: str, noun: str) -> bool:
        """Whether the two words name one object: "green onion" does, and "chopped onion" not."""
        if word in FUNCTION_WORDS or word in PORTIONS:
            return False
        if lexicon.is_compound(word, noun):
            return True
        return not lexicon.is_modifier(word) and self._belong_together(word, noun)

    def _belong_together(self, first: str, second: str) -> bool:
        if second in PORTIONS:
            return False
        if lexicon.is_compound(first, second):
            return True
        together = self._adjacent[first, second]
        apart = self._listed[first, second] + self._listed[second, first]
        apart += self._adjacent[second, first]
        rarer = min(self._words[first], self._words[second])
        return together >= max(3, 4 * apart, rarer / 8)


def words_of(text: str) -> list[str]:
    return split_words(clean_caption(text))


def _sentences(words: list[str]) -> Iterator[list[str]]:
    start = 0
    for end, word in enumerate([*words, "."]):
        if word in _STOPS:
            if end > start:
                yield words[start:end]
            start = end + 1


def _opens(word: str) -> bool:
    return word in _OPENERS or (word.endswith("ly") and lexicon.verb_lemma(word) is None)


def command_in(words: list[str]) -> list[str]:
    """The sentence from its verb on, if it is a command."""
    words = list(dropwhile(_opens, words))
    if len(words) > 2 and words[0] == "deep":
        words = words[1:]
    if words and words[0] in _PREAMBLES:  # "once the oil is hot add the garlic"
        for place, (before, word) in enumerate(pairwise(words), 1):
            has_subject = before in _NO_COMMAND_AFTER or lexicon.is_actor(before)
            if not has_subject and lexicon.is_mostly_a_verb(word) and _is_command(words[place:]):
                return words[place:]
    return words if _is_command(words) else []


def _is_command(words: list[str]) -> bool:
    if len(words) < 2 or words[0] in FUNCTION_WORDS or lexicon.verb_lemma(words[0]) != words[0]:
        return False
    first, second = words[:2]
    if lexicon.is_actor(first) or second == "of":
        return False
    if second in DETERMINERS:
        return True
    clause = takewhile(lambda word: word not in ("and", "until", "till", "when", "that"), words)
    acts = second.endswith(("s", "ing")) and lexicon.is_mostly_a_verb(second)  # "rain falls"
    subject = acts and not lexicon.is_mostly_a_verb(first)
    return not subject and not lexicon.BE.intersection(clause)


def _clauses(words: list[str]) -> list[list[str]]:
    """A command's parts, each starting with its verb."""
    clauses = [[words[0]]]
    for place, word in enumerate(words[1:], 1):
        after = words[place + 1] if place + 1 < len(words) else ""
        is_base = lexicon.verb_lemma(word) == word and word not in FUNCTION_WORDS
        joined = words[place - 1] in CONJUNCTIONS or _opens(words[place - 1])
        takes_object = is_base and after in ("the", "it", "them")
        if (takes_object and joined) or (
            lexicon.is_command(word)
            and not lexicon.is_compound(word, after)
            and (joined or takes_object or word in lexicon.SAME_WITH_A_PARTICLE)
            and words[place - 1] not in DETERMINERS
        ):
            while len(clauses[-1]) > 1 and (
                clauses[-1][-1] in CONJUNCTIONS or _opens(clauses[-1][-1])
            ):
                clauses[-1].pop()
            clauses.append([])
        clauses[-1].append(word)
    return clauses


def _phrase(verb: str, link: str, noun: str) -> Phrase:
    plain = link in lexicon.PARTICLES and verb in lexicon.SAME_WITH_A_PARTICLE and link != "off"
    return Phrase(verb, "" if plain else link, noun)


def _is_informative(phrase: Phrase) -> bool:
    if phrase.verb in lexicon.EMPTY_VERBS or phrase.head in lexicon.EMPTY_NOUNS:
        return False
    if (phrase.verb, phrase.link) == ("pour", "") and lexicon.is_vessel(phrase.head):
        return False  # "pours a glass" does not say of what
    is_word = phrase.head.isalpha() and len(phrase.head) > 2 and phrase.head not in FUNCTION_WORDS
    return is_word and phrase.head != phrase.verb and lexicon.can_be_seen(phrase.head)
