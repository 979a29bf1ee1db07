import collections
import itertools

from hypothesis import given
from hypothesis import strategies as st

from phrasecap_jax.phrases import RARE, Phrase
from phrasecap_jax.text.phrase_set import Extracted, by_image

PHRASES = st.builds(Phrase, st.tuples(st.sampled_from("abc")), st.sampled_from(["NP", "VP", "O"]))
IMAGES = st.lists(st.lists(st.lists(PHRASES, max_size=5), min_size=1, max_size=3), min_size=1, max_size=6)


@given(IMAGES, st.integers(1, 3), st.integers(1, 3))
def test_the_phrase_set_and_the_labels_equal_plain_counting(images, min_count, min_images):
    used = [collections.Counter(itertools.chain(*captions)) for captions in images]
    total = sum(used, collections.Counter())
    expected = [
        p
        for p in total
        if p.kind != "O" and total[p] >= min_count and sum(p in u for u in used) >= min_images
    ]

    extracted, per_image = Extracted.collect(itertools.chain(*images)), list(map(len, images))
    phrases = extracted.frequent(per_image, min_count, min_images)
    assert phrases == sorted(expected, key=lambda phrase: (phrase.kind, -total[phrase], phrase.words))

    ids = extracted.within(phrases)
    for index, sentence in enumerate(itertools.chain(*images)):
        assert ids[index].tolist() == [phrases.index(p) if p in phrases else RARE for p in sentence]
    labels, counts = by_image(ids, per_image).distinct()
    for index, own in enumerate(used):
        found = dict(zip(labels[index], counts[labels.owners == index], strict=True))
        assert found == {phrases.index(p): count for p, count in own.items() if p in phrases}
