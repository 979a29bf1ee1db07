"""Penn Treebank tokens in lower case, as the Stanford tokenizer in pycocoevalcap gives them.

Each distinct run of non-space characters is lexed once, so a word costs one dictionary look-up.
"""

import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

HIDDEN = "<name>"  # stands in a training caption for a word that no model may learn

# pycocoevalcap lists brackets too, but in upper case: they never match, and are scored as words.
_UNSCORED = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"])
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_SPELLINGS = {
    **_BRACKETS,
    **dict.fromkeys("“«„", "``"),
    **dict.fromkeys("”»", "''"),
    **dict.fromkeys("‘‹‚", "`"),
    **dict.fromkeys(["–", "—", "―", "---", "----"], "--"),
    "›": "'",
    "…": "...",
    "£": "#",
    "€": "$",
    "¢": "cents",
    "¼": "1/4",
    "½": "1/2",
    "¾": "3/4",
    "&lt;": "<",
    "&gt;": ">",
    "&quot;": "''",
}
_LONGEST_TOKEN = 128  # bounds each rule's search, which keeps the time linear

_ABBREVIATIONS = (
    "adj|adm|adv|al|ala|alex|apr|ariz|assn|assoc|asst|attys?|aug|ave|bancorp|bhd|bldg|blvd|brig|bros|calif|"
    "capt|cf|cie|cmdr|col|colo|comdr|conn|corp|cos?|cpl|ct|dak|dec|dept|det|drs?|ens|esq|est|etc|ext|feb|fla|"
    "fri|ft|ga|gen|govs?|hon|inc|ind|intl|jan|jos|jr|jul|jun|kans?|ky|lieut|lt|ltd|maj|mar|md|messrs|mfg|"
    r"mich|minn|mlle|mme|mo|mon|mont|mrs?|ms|mt|mtg|natl|neb|nev|nov|oct|okla|penn|pfc|ph|ph\.d|plc|profs?|"
    "pte|pty|pvt|rd|reps?|rev|rt|sens?|sept?|seq|sfc|sgt|spc|sq|sr|ste?|supt|sys|tel|tenn|thu|thurs|tues?|"
    "univ|va|vs|vt|wed|wisc?|wm|wyo"
)
_CAPITALISED_ABBREVIATIONS = "ark|az|del|ill|la|mass|miss|ore|pa|tex|wash"  # ordinary words in lower case
_SENTENCE_OPENERS = (
    "a|about|according|additionally|after|an|as|at|but|earlier|he|her|here|however|if|in|it|last|many|more|"
    r"mr\.|ms\.|now|once|one|other|our|she|since|so|some|such|that|the|their|then|there|these|they|this|we|"
    "what|when|while|yet|you"
)

_ALNUM = r"[^\W_]"
_BRACKET = "(?i:-[lr][rsc]b-)"
_WORD = r"[^\W\d_][^\W_]*(?:[.!?][^\W\d_][^\W_]*)*"
_CLITIC = r"'(?i:[msd]|re|ve|ll)"
_ELIDED = rf"(?:[dDoOlL]'{_ALNUM})?{_ALNUM}+"
_COMPOUND = rf"{_ELIDED}(?:[-_‐‑]{_ELIDED})*"
_SLASH_PART = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_NUMBER = r"\d*(?:[.:,]\d+)+|\d+"
# The longest match wins, then the earliest rule. Where a rule has a group, the rest is only its context.
_RULES = (
    r"(?i:(can)not|(gon|wan)na|(got)ta|(lem|gim)me|('t)(?:is|was))",
    rf"</?[A-Za-z][A-Za-z0-9_:.-]*/?>|&(?:amp|lt|gt|quot|#\d+);|{_BRACKET}",  # <unk>, &lt;, -LRB-
    rf"({_WORD}){_CLITIC}",
    r"([A-Za-z]*[A-MO-Za-mo-z])(?i:n't)",
    _WORD,
    r"(?i:'n'|'n$|'em|'till?|'cause|'[2-9]0s|'\d\d$|dunkin'|somethin'|ol'|c'mon|s'mores|li'l|[ldj]')",
    r"[A-HJ-XZn]'[^\W\d_]{2,}|[^\W\d_]+[aeiouyAEIOUY]'[aeiouA-Z][^\W\d_]*",  # M'Baye, ma'am
    r"([yY]')[^\W\d_]",
    r"(?i:https?)://[^\"<>|()]+[^\"<>|.!?(){},-]|(?:[a-z]+\.)+(?:com|net|org|edu)/[^\"<>|()]+[\w/]",
    r"[A-Za-z0-9][^\"<>|()@]*@[\w-]+(?:\.[\w-]+)*|@[A-Za-z_]\w*|#[^\W\d_]+",  # e-mail, @name, #tag
    rf"({_CLITIC}|(?i:n't))(?:[^A-Za-z]|$)",
    rf"[-+]?(?:{_NUMBER})",
    rf"(?:(?i:{_ABBREVIATIONS})|(?=[A-Z])(?i:{_CAPITALISED_ABBREVIATIONS}))\.",
    r"[A-Za-z](?:\.[A-Za-z])*\.",
    r"((?i:art|ca|figs?|nos?|op|pp|prop)\.)\d",
    rf"((?:{_WORD}|{_COMPOUND})\.)[,;:]",  # a full stop in mid-sentence marks an abbreviation
    r"[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:[A-Za-z](?:\.[A-Za-z])+\.|[A-Za-z0-9]+))+",  # 3.5-inch
    _COMPOUND,
    rf"{_SLASH_PART}(?:\\?/{_SLASH_PART}){{1,2}}",  # and/or
    r"[A-Z]+(?:(?:&amp;|[+&])[A-Z]+)+|[A-Z]*\$|[cC]\+\+|[cCfF]#",  # AT&T, US$
    r"\w+\.(?i:jpe?g|png|gif|bmp|pdf|txt|html?)\b",
    r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])(?:[^A-Za-z]|$)|[-^=~<>]_[-^=~<>]",  # smileys
    r"\.{3,5}|-+|[?!]+|\*+|#+|@+|_+|<<|>>|''|``|.",
)
# Nearly every run is a plain word, perhaps with a comma or a full stop, and needs none of the rules.
_PLAIN = re.compile(
    "(?!cannot|gonna|wanna|gotta|lemme|gimme)"
    rf"(?:([a-z]+)(,)?|(?!(?:[a-z]|{_ABBREVIATIONS}|{_CAPITALISED_ABBREVIATIONS})\.)([a-z]+)(\.))"
)
# The two rules that look past a space: "plan B. The" ends a sentence, and "no. 5" does not.
_ACROSS_SPACE = re.compile(
    rf"\.(?:(?<=(?<![\w.'’&/-])[A-Za-z]\.)(?P<end>)(?=\s*\Z|\s+(?=[A-Z])(?i:{_SENTENCE_OPENERS})\s)"
    r"|(?i:(?<=\bno\.)|(?<=\b(?:nos|fig|art)\.)|(?<=\b(?:ca|op|pp)\.)|(?<=\b(?:figs|prop)\.)) (?=\d))"
)
_DIGITS = re.compile(r"\d+")
_UNIT = re.compile(r"\S+(?: [^\w\s]+(?= |$))*")


def tokenize(captions: Sequence[str]) -> list[list[str]]:
    """Each caption's tokens, punctuation included."""
    return _split(captions, _lex)


def words(captions: Sequence[str]) -> list[list[str]]:
    """The tokens that pycocoevalcap scores."""
    return _split(captions, words_of_run)


def is_punctuation(token: str) -> bool:
    """Whether a token has no letter or digit of its own: a mark, a symbol or a bracket such as -lrb-."""
    return not token.isalnum() and not re.search(_ALNUM, re.sub(_BRACKET, "", token))


def zero_digits(word: str) -> str:
    """Numbers share their vectors: "2" and "15" are both looked up as "0"."""
    return _DIGITS.sub("0", word)


def respace(text: str) -> str:
    """The text in one Unicode form, spaced so that each of its runs can be lexed alone."""
    text = unicodedata.normalize("NFC", text)
    return _ACROSS_SPACE.sub(lambda match: "." if match["end"] is None else " .", text)


def units(text: str) -> list[str]:
    """The runs of the respaced text, each with any marks that stand alone after it, as in "dog ."."""
    return _UNIT.findall(respace(text))


def words_of_run(run: str) -> list[str]:
    """The scored tokens in one run of non-space characters."""
    return [token for token in _lex(run) if token not in _UNSCORED]


def written_words(text: str) -> list[tuple[str, str, str]]:
    """Each word of respaced text: its token, its spelling there, and all that stands before the next word."""
    if (word := text.removesuffix(" ")).isalpha() and _PLAIN.fullmatch(token := word.lower()):
        return [(token, word, text[len(word) :])]  # most text is one plain word
    text = text.replace("\N{SOFT HYPHEN}", "")
    folded, found, at = _lower(text).replace("’", "'"), [], 0
    for token in itertools.chain.from_iterable(map(_lex, text.split())):
        if not is_punctuation(token):
            start = folded.find(token, at)  # -1 for the few that are respelt, such as ½
            start, at = (at, at) if start < 0 else (start, start + len(token))
            found.append((token, start, at))
    following = [*(start for _, start, _ in found[1:]), len(text)]
    return [
        (token, text[start:stop] or token, text[stop:end])
        for (token, start, stop), end in zip(found, following, strict=False)
    ]


def _lower(text: str) -> str:
    """Turkish's İ is the one letter that `str.lower` would make two of."""
    return text.replace("İ", "i").lower()


def _split(captions: Sequence[str], lex: Callable[[str], Iterable[str]]) -> list[list[str]]:
    look_up = functools.cache(lambda run: tuple(map(sys.intern, lex(run))))
    return [list(itertools.chain.from_iterable(map(look_up, respace(c).split()))) for c in captions]


@functools.cache
def _rules() -> list[re.Pattern[str]]:
    return [re.compile(rule) for rule in _RULES]


def _lex(run: str) -> Iterable[str]:
    plain = _PLAIN.fullmatch(run.lower())
    return filter(None, plain.groups()) if plain else _apply_rules(run)


def _apply_rules(run: str) -> Iterator[str]:
    run = run.replace("’", "'").replace("&apos;", "'").replace("\N{SOFT HYPHEN}", "")
    shape = run if run.isascii() and run.isprintable() else "".join(map(_stand_in, run))
    shape = shape.replace("&nbsp;", " " * len("&nbsp;"))
    at = 0
    while at < len(run):
        if shape[at] == " ":
            at += 1
            continue
        matches = [rule.match(shape, at, at + _LONGEST_TOKEN) for rule in _rules()]
        match = max(filter(None, matches), key=re.Match.end)
        end = match.end(match.lastindex or 0)
        yield _spell(run[at:end], following=run[end : end + 2])
        at = end


def _stand_in(character: str) -> str:
    """What the rules see: combining marks are letters, x² has no digit, and invisibles and emoji are gaps."""
    category = unicodedata.category(character)
    if category[0] == "C" or (category[0] == "S" and character > "\uffff") or character == "\ufe0f":
        return " "
    return "ª" if category[0] == "M" else "°" if category == "No" else character


def _spell(token: str, following: str) -> str:
    if token == '"':
        return "``" if re.match(r"[A-Za-z0-9$]", following) else "''"
    if token == "'":
        return "`" if re.match(r"[A-Za-z].", following) else "'"
    if token.startswith("..."):
        return "..."
    if token in _SPELLINGS:
        return _SPELLINGS[token]
    return _lower(token).replace("&amp;", "&").replace("(", "-lrb-").replace(")", "-rrb-")
