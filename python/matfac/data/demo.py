"""Made-up film ratings with readable ids, for trying the library without a download."""

import itertools

import numpy as np

from matfac.data.interactions import Interactions

_GENRES = {
    "sci-fi": ["Galaxy", "Android", "Orbit", "Nebula", "Signal"],
    "romance": ["Kiss", "Wedding", "Letter", "Summer", "Promise"],
    "horror": ["Cellar", "Curse", "Scream", "Doll", "Crypt"],
    "western": ["Saddle", "Canyon", "Sheriff", "Outlaw", "Prairie"],
    "crime": ["Heist", "Alibi", "Witness", "Ransom", "Verdict"],
    "comedy": ["Picnic", "Uncle", "Mix-Up", "Holiday", "Llama"],
}
_ADJECTIVES = """Last Silent Golden Broken Second Distant Hidden Crimson Endless Little Wild Frozen
Stolen Midnight Perfect Lonely Burning Strange Final Great""".split()  # noqa: SIM905


def demo_ratings(n_users: int = 5000, seed: int = 0) -> Interactions:
    """Return ratings from 1 to 5, about 45 by each user, whose tastes follow six genres."""
    random = np.random.default_rng(seed)
    films = [
        (f"The {adjective} {noun} ({genre})", number)
        for number, (genre, nouns) in enumerate(_GENRES.items())
        for adjective, noun in itertools.product(_ADJECTIVES, nouns)
    ]
    titles, genres = (np.array(column) for column in zip(*films, strict=True))
    liking = random.normal(0, 0.8, (n_users, len(_GENRES)))[:, genres]
    fame = random.lognormal(-3.0, 0.8, len(titles))
    users, items = np.nonzero(random.random(liking.shape) < fame * np.exp(0.5 * liking))
    quality, generosity = random.normal(0, 0.4, len(titles)), random.normal(0, 0.3, n_users)
    stars = 3.1 + liking[users, items] + quality[items] + generosity[users]
    stars = (stars + random.normal(0, 0.5, len(users))).round().clip(1, 5)
    return Interactions.from_arrays(users + 1, titles[items], stars)
