"""Small invented groups for the metric tests."""

import shutil

import pytest

from curation.core.formats.groups import Group

needs_java = pytest.mark.skipif(shutil.which("java") is None, reason="needs Java")

REFERENCES = [
    ["A person is playing a guitar.", "someone plays an instrument"],
    ["people are dancing on a stage"],
    ["a child is eating a cake", "A kid eats dessert!", "a child eats"],
    ["an animal is running in a field"],
    ["a person is cutting a vegetable with a knife"],
    ["a man's car is being washed"],
]
PREDICTIONS = [
    "a man is playing a guitar",
    "people dance on a big stage",
    "a child is eating",
    "a dog is running in the snow",
    "a person is cutting an onion",
    "a man is washing his auto",
]
VIDEO_CAPTIONS = {
    "0a": ["a man strums a guitar", "a musician plays a song"],
    "0b": ["a girl plays a banjo"],
    "1a": ["dancers perform in a theater"],
    "1b": ["two women dance"],
    "2a": ["a boy bites a cake"],
    "2b": ["a toddler eats a muffin"],
    "3a": ["a dog runs through snow"],
    "3b": ["a horse gallops across a meadow"],
    "4a": ["a chef chops an onion"],
    "4b": ["a woman slices a carrot"],
    "5a": ["a man washes a car"],
    "5b": ["a worker sprays a truck"],
}


def make_groups(references, videos=None):
    videos = videos or [[f"{n}a", f"{n}b"] for n in range(len(references))]
    return [
        Group(None, ids, [], list(texts), []) for texts, ids in zip(references, videos, strict=True)
    ]
