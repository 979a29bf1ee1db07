import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments import official_metrics
from phrasecap_jax.tokens import _apply_rules, _lex, is_punctuation, tokenize, words

# Each right side is the Stanford tokenizer's.
CASES = {
    "A man's dog isn't here.": "a man 's dog is n't here .",
    "I cannot, won't and ain't gonna": "i can not , wo n't and ai n't gon na",
    "The dogs' bowls, they’re full": "the dogs ' bowls , they 're full",
    'A sign says "STOP" (in red) [sic]': "a sign says `` stop '' -lrb- in red -rrb- -lsb- sic -rsb-",
    "“Hi” — a ‘big’ one…": "`` hi '' -- a ` big ' one ...",
    "A black/white t-shirt, 3.5-inch, $1,000.50 at 10:30": (
        "a black/white t-shirt , 3.5-inch , $ 1,000.50 at 10:30"
    ),
    "Mr. Lee on Main St. near a T.V. etc.": "mr. lee on main st. near a t.v. etc.",
    "A car wash. In Wash. state": "a car wash . in wash. state",
    "Bus no. 5 says no. Twice": "bus no. 5 says no . twice",
    "Plan B. The end of John F. Kennedy": "plan b . the end of john f. kennedy",
    "AT&amp;T, M&M and black & white": "at&t , m&m and black & white",
    "rock 'n' roll at five o'clock in the '90s": "rock 'n' roll at five o'clock in the '90s",
    "a dog.A cat,a bird!!": "a dog.a cat , a bird !!",
    "a <UNK> on www.a.com :)": "a <unk> on www.a.com :-rrb-",
    "Un CAFÉ, straße; ¿qué?": "un café , straße ; ¿ qué ?",
    "Собака бежит. हिन्दी भाषा।": "собака бежит . हिन्दी भाषा ।",
    "\ufeffa\tdog\u200b 😀 hy\u00adphen\n": "a dog hyphen",
    "": "",
}


@pytest.mark.parametrize(("caption", "expected"), CASES.items())
def test_tokens(caption, expected):
    assert tokenize([caption]) == [expected.split()]


def test_words_equal_pycocoevalcap():
    pytest.importorskip("pycocoevalcap")
    if not shutil.which("java"):
        pytest.skip("needs Java")
    assert words(list(CASES)) == [line.split() for line in official_metrics.official_words([list(CASES)])[0]]


def test_words_keep_brackets_as_pycocoevalcap_does():
    assert words(['"A dog" (brown) -- runs...']) == [["a", "dog", "-lrb-", "brown", "-rrb-", "runs"]]


def test_a_caption_does_not_depend_on_the_next():
    assert (
        tokenize(["A Wii U.", "Two men"])[0] == tokenize(["A Wii U.", "A man"])[0] == ["a", "wii", "u", "."]
    )


def test_is_punctuation():
    assert all(map(is_punctuation, tokenize(['. , ( ) [ ] { } "" !? -- … / * & ¿ । :)'])[0]))
    assert not any(map(is_punctuation, ["dog", "'s", "n't", "3.5", "t-shirt", "st.", "é", "हिन्दी", "lrb"]))


def test_equal_tokens_are_one_object():
    first, second = tokenize(["Dog runs", "a dog."])
    assert first[0] is second[1]


@given(st.from_regex(r"([a-zA-Z]{1,4}|Cannot|gonna|St|wash|Wash|etc)[.,]?", fullmatch=True))
def test_plain_words_skip_the_rules_to_the_same_end(run):
    assert list(_lex(run)) == list(_apply_rules(run))


@given(st.text() | st.text("aAn't.-1/\"( &;é"))
def test_any_text_gives_clean_tokens(caption):
    for token in tokenize([caption])[0]:
        assert token.split() == [token]
        assert token == token.lower()


@pytest.mark.parametrize("unit", ["a-", "a.", "1,", "é", "a'", "<a", "a@"])
def test_a_run_longer_than_any_token_loses_nothing(unit):
    assert "".join(tokenize([unit * 2000])[0]).replace("`", "'") == unit * 2000
