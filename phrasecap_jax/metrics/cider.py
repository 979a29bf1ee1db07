"""CIDEr-D (Vedantam et al. 2015), with document frequencies from the references being scored against."""

import numpy as np
from jaxtyping import Float

from phrasecap_jax.metrics.ngram_table import NgramTable, Overlap, changes

SIGMA = 6.0


class Cider:
    def __init__(self, references: NgramTable) -> None:
        self.idfs, self.norms = [], []
        for counts, gram_images in zip(references.orders, references.gram_images, strict=True):
            # The extra last place serves ABSENT n-grams, which count as seen in one image.
            images_with = np.bincount(counts.gram, changes(gram_images), len(counts.keys) + 1)
            idf = np.log(references.image_count / np.maximum(images_with, 1))
            squares = (counts.times * idf[counts.gram]) ** 2
            self.idfs.append(idf)
            self.norms.append(np.sqrt(np.bincount(counts.sentence, squares, len(references.lengths))))

    def per_image(self, overlap: Overlap) -> Float[np.ndarray, " images"]:
        """10 · mean over references r and orders of exp(-Δlength² / 2σ²) · min(c, r) · r / (|c| |r|).

        c and r are the tf-idf vectors of the caption and of the reference.
        """
        captions, references = overlap.captions, overlap.references
        images = references.images
        cosines = []
        for ours, theirs, matches, idf, their_norms in zip(
            captions.orders, references.orders, overlap.matches, self.idfs, self.norms, strict=True
        ):
            weights = idf[matches.gram]
            our_norms = np.sqrt(np.bincount(ours.sentence, (ours.times * weights) ** 2, captions.image_count))
            c, r = ours.times[matches.caption_entry], theirs.times[matches.reference_entry]
            terms = np.minimum(c, r) * r * weights[matches.caption_entry] ** 2
            dots = np.bincount(theirs.sentence[matches.reference_entry], terms, len(images))
            norms = our_norms[images] * their_norms
            cosines.append(dots / np.where(norms > 0, norms, 1))
        # pycocoevalcap counts bigrams, not words; that differs only where a sentence is empty and scores 0.
        closeness = np.exp(-((captions.lengths[images] - references.lengths) ** 2) / (2 * SIGMA**2))
        return 10 * np.bincount(images, closeness * np.mean(cosines, axis=0)) / np.bincount(images)
