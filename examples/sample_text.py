"""Made-up sentences on three subjects."""

import random

SUBJECTS = {
    "kitchen": ("cook baker waiter", "stirs slices tastes", "soup bread onions"),
    "harbour": ("sailor captain pilot", "moors steers paints", "boat ferry barge"),
    "garden": ("gardener farmer child", "waters plants prunes", "roses beans hedge"),
}


def sentences(n: int, seed: int = 0) -> tuple[list[str], list[str]]:
    """The sentences, and the subject of each."""
    rng = random.Random(seed)
    subjects = rng.choices(list(SUBJECTS), k=n)
    picks = ([rng.choice(words.split()) for words in SUBJECTS[subject]] for subject in subjects)
    return [f"The {who} {does} the {what}." for who, does, what in picks], subjects
