"""Penn Treebank tokens as pycocoevalcap gives them, without Java.

The rules were written from the Java tokeniser's output. At each place the longest match wins, and
the earlier rule among equals. Where a rule has a group, only the group is the token: the rest is
context that counts toward the length.
"""

import re
import unicodedata
from collections.abc import Sequence

from curation.core.languages import UNSPACED_LETTER, is_unspaced, other_script

# Up to this share of references may quote another script without changing how all are compared.
_STRAY_SHARE = 0.05
# pycocoevalcap also lists brackets, but in upper case, after lowering the text. So they stay.
_DROPPED = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"])
_TWO_WORDS = frozenset(["cannot", "gonna", "wanna", "gotta", "lemme", "gimme"])
_SPELLINGS = {
    **dict.fromkeys('"\u201c\u201d\u00ab\u00bb', "''"),
    **dict.fromkeys("\u2018\u2019\u201b\u2039\u203a", "'"),
    **dict.fromkeys(["\u2013", "\u2014", "\u2015", "---", "----"], "--"),
    **dict.fromkeys("\u20ac\u00a4", "$"),
    **{"[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-", "\u2026": "..."},
    **{"\u00a3": "#", "\u00a2": "cents", "\u00bc": "1/4", "\u00bd": "1/2", "\u00be": "3/4"},
    **{"\u2153": "1/3", "\u2154": "2/3"},
    **{"&amp;": "&", "&quot;": "''", "&lt;": "<", "&gt;": ">"},
}
# Inside a token. The no-break space keeps "1 1/2" whole.
_CHARACTERS = str.maketrans({"(": "-lrb-", ")": "-rrb-", " ": "\u00a0", "\u00ad": None})

_MARKS = "\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065e\u0900-\u0903\u093c-\u094e\u0e31-\u0e3a"
_NOT_LETTERS = "\u00b2\u00b3\u00b9\u00bc-\u00be\u2070-\u2089\u2150-\u218f\U00010000-\U0010ffff"
_LETTER = rf"(?>[^\W\d_{_NOT_LETTERS}]|[{_MARKS}])"
_ALNUM = rf"(?:[^\W_{_NOT_LETTERS}]|\u00ad)"
_APOS = "['\u2019]"
_ANY_APOS = "['\u2019`\u2018]"
_WORD = rf"{_LETTER}(?:{_LETTER}|\d)*(?:[.!?]{_LETTER}(?:{_LETTER}|\d)*)*"
_CLITIC = rf"{_APOS}(?i:[msd]|re|ve|ll)"
_NEGATION = rf"[nN]{_ANY_APOS}[tT]"
_PART = rf"(?:[dDoOlL]{_ANY_APOS}{_ALNUM})?{_ALNUM}+"
_COMPOUND = rf"{_PART}(?:[-_\u2010\u2011]{_PART})*"
_INITIALS = r"[A-Za-z](?:\.[A-Za-z])+"
_DOTTED_COMPOUND = rf"[A-Za-z0-9][A-Za-z0-9.,]{{0,60}}(?:-(?:{_INITIALS}\.|[A-Za-z0-9]+))+"
_SLASHED_PART = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_OPENER = (
    "A|About|According|Additionally|After|An|As|At|But|Earlier|He|Her|Here|However|If|In|It|Last"
    "|Many|More|Now|Once|One|Other|Our|She|Since|So|Some|Such|That|The|Their|Then|There|These"
    "|They|This|We|When|While|What|Yet|You"
)
_ABBREVIATIONS = (
    "jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|thurs|fri|ala|ariz|calif|colo"
    "|conn|ct|dak|fla|ga|ind|kans?|ky|md|mich|minn|mo|mont|neb|nev|okla|penn|tenn|va|vt|wisc?|wyo"
    "|inc|cos?|corp|ltd|plc|rt|bhd|assn|univ|intl|sys|tel|est|ext|sq|jr|sr|bros|ph\\.d|ed\\.d|blvd"
    "|rd|esq|etc|al|seq|bldg"
)
_STATES = "(?=[A-Z])(?i:az|ark|del|ill|la|mass|miss|ore|pa|tex|wash)"
_TITLES = (
    "mrs?|ms|drs?|profs?|sens?|reps?|attys?|lt|col|gen|messrs|govs?|adm|rev|maj|sgt|cpl|pvt|capt"
    "|ste?|ave|pres|lieut|hon|brig|co?mdr|pfc|spc|supts?|det|mt|ft|adj|adv|asst|assoc|ens|insp"
    "|mlle|mme|msgr|sfc|vs|alex|wm|jos|cie|cf|treas|invt|elec|natl|m[ft]g|dept|ph"
)
_IN_ADDRESS = r'[^\s"<>|()]'
_PATH = rf'(?:/{_IN_ADDRESS}+[^\s"<>|.!?(){{}},-])?'

_RULES = [
    re.compile(rule)
    for rule in [
        r"(?i:(can)not|(gon|wan)na|(got)ta|(lem|gim)me)",
        r"(?i:('t)(?:is|was))",
        r"</?[A-Za-z][\w:.-]*(?: +[A-Za-z][\w:.-]*(?:=\"[^\"]*\"|='[^']*')?)* */?>",
        r"&(?:amp|quot|lt|gt|#\d+);",
        rf"({_WORD}){_CLITIC}",
        rf"([A-Za-z]*[A-MO-Za-mo-z]){_NEGATION}",
        _WORD,
        rf"(?i:{_APOS}n{_APOS}|[ldj]{_APOS}|(?:dunkin|somethin|ol){_APOS})",
        rf"(?i:{_APOS}(?:em|till?|cause|[2-9]0s))",
        rf"(?i:'n(?!\S)|\u2019n)|{_APOS}\d\d(?!\S)",
        rf"[A-HJ-XZn]{_ANY_APOS}{_LETTER}{{2,}}",
        rf"{_LETTER}+[aeiouyAEIOUY]{_ANY_APOS}[aeiouA-Z]{_LETTER}*",
        rf"(?i:cont'd\.|nor'easter|c'mon|e'er|s'mores|ev'ry|li'l|nat'l|o{_ANY_APOS}o)",
        rf"([yY]{_APOS}){_LETTER}",
        rf'(?i:https?)://{_IN_ADDRESS}+[^\s"<>|.!?(){{}},-]',
        rf"(?:www\.(?:[\w-]+\.)+[a-zA-Z]{{2,4}}|(?:[a-z]+\.)+(?:com|net|org|edu)){_PATH}",
        r'[a-zA-Z0-9][^\s"<>|(){}]{0,60}@(?:[^\s"<>|(){}.]+\.)*[^\s"<>|(){}.]+',
        rf"@[A-Za-z_]\w*|#{_LETTER}+",
        rf"({_CLITIC})(?:[^A-Za-z]|$)|\u2019(?i:[msd]|re|ve|ll)",
        _NEGATION,
        r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}",
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        r"(?:\d{1,4}[- \u00a0])?\d{1,4}/\d{1,4}",
        r"(?:\(\d{2,3}\) ?|(?:\+\+?)?(?:\d{2,4}[- ])?\d{2,4}[- ])\d{3,4}[- ]?\d{3,5}",
        r"(?i:anti-|pro-|c\+\+|[cf]#)|[A-Z]*\$",
        rf"{_SLASHED_PART}(?:/{_SLASHED_PART}){{1,2}}",
        rf"((?:(?i:{_ABBREVIATIONS})|{_STATES})\.).{{0,2}}",
        rf"([A-Za-z])\.\s+(?:{_OPENER}|{_OPENER.upper()})\s",
        rf"(?:(?i:{_TITLES})|{_INITIALS}|[A-Za-z])\.",
        r"((?i:ca|figs?|prop|nos?|art|pp|op)\.)\s?\d",
        rf"((?:{_WORD}|{_COMPOUND})\.)[,;:]",
        _COMPOUND,
        _DOTTED_COMPOUND,
        rf"({_ALNUM}+\.(?:gif|jpe?g|png|pdf|txt|mov|mp3|wav|zip))(?:[\s.?!,]|$)",
        r"[A-Z]+(?:[+&][A-Z]+)+",
        r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])(?:[^A-Za-z0-9]|$)",
        r"[-^x=~<>']_[-^x=~<>']",
        r"-+|\.{3,}|\*+|_+|#+|@+|[?!]+|<<|>>|''|``",
        # Anything else that can be printed. Emoji and invisible characters only part words.
        "[!-~\u00a1-\u1fff\u2013-\u2023\u2026\u2030-\u203b\u2070-\ud7ff\uff01-\uffee]",
    ]
]
_RULE_WITH_CLITIC = re.compile(rf"{_CLITIC}|{_NEGATION}")
# Most captions: words and commas, and perhaps a full stop after a word that is no abbreviation.
_PLAIN_TEXT = re.compile(
    r" *+((?:[A-Za-z]++,?+ ++)*+"
    rf"(?:(?!(?i:{_ABBREVIATIONS}|{_TITLES}|[a-z])\.|{_STATES}\.)[A-Za-z]++)?)\.? *"
)
_PLAIN_WORD = re.compile(r"\s*([A-Za-z]++),?(?!\S)")
_CJK_PUNCTUATION = re.compile("[\u3000-\u3004\u3008-\u303f\u30fb]")


def tokenize(text: str) -> list[str]:
    """Lower-case tokens without punctuation. Line breaks and `|||` count as spaces."""
    if plain := _PLAIN_TEXT.fullmatch(text):
        tokens = plain[1].lower().replace(",", "").split()
        if _TWO_WORDS.isdisjoint(tokens):
            return tokens

    text = " ".join(text.replace("|||", " ").replace("&nbsp;", " ").split())
    text = text.replace("&apos;", "'")
    tokens = []
    position = 0
    while position < len(text):
        plain = _PLAIN_WORD.match(text, position)
        if plain and (word := plain[1].lower()) not in _TWO_WORDS:
            tokens.append(word)
            position = plain.end()
            continue
        found = "" if text[position] == " " else _token_at(text, position)
        position += len(found) or 1
        token = _spell(found)
        if token and token not in _DROPPED:
            tokens.append(token)
    return tokens


def needs_characters(language: str, texts: Sequence[str]) -> bool:
    """Whether these captions use a script without spaces."""
    if is_unspaced(language):
        return True
    unspaced = sum(not text.isascii() and bool(UNSPACED_LETTER.search(text)) for text in texts)
    return unspaced > _STRAY_SHARE * len(texts)


def tokenize_by_characters(text: str) -> list[str]:
    """As `tokenize`, but each letter of a script without spaces is a token."""
    parts = UNSPACED_LETTER.split(_CJK_PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", text)))
    return [
        token for n, part in enumerate(parts) for token in ([part] if n % 2 else tokenize(part))
    ]


def tokenize_any_script(text: str) -> list[str]:
    """Tokens to learn from: characters where a script has no spaces, and else whole words."""
    if UNSPACED_LETTER.search(text):
        return tokenize_by_characters(text)
    if not other_script(text):
        return tokenize(text)
    # `tokenize` would cut a word of Tamil or Bengali at each vowel sign.
    return "".join(" " if unicodedata.category(c)[0] in "PSZ" else c for c in text.lower()).split()


def words(tokens: list[str]) -> list[str]:
    """Tokens cut at their inner spaces, as pycocoevalcap's BLEU and CIDEr, but not ROUGE, do."""
    text = " ".join(tokens)
    return text.split() if "\u00a0" in text else tokens


def _token_at(text: str, position: int) -> str:
    if position == len(text) - 1 and text[position] in _DROPPED:
        return text[position]
    token, longest = "", position
    for rule in _RULES:
        match = rule.match(text, position)
        if match and match.end() > longest:
            token, longest = match[match.lastindex or 0], match.end()
    return token


def _spell(token: str) -> str:
    if token.startswith("..."):
        return "..."
    if _RULE_WITH_CLITIC.fullmatch(token):
        token = token.replace("\u2019", "'").replace("\u2018", "`")
    return _SPELLINGS.get(token) or token.lower().translate(_CHARACTERS)
