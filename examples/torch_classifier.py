"""Word vectors as the frozen input layer of a PyTorch classifier."""

import sample_text
import torch
from torch import nn

import veclearn as vl

SUBJECTS = list(sample_text.SUBJECTS)

# The vectors are learned from many sentences, without their labels.
unlabelled, _ = sample_text.sentences(3000)
vectors = vl.Word2Vec(n_components=16, random_state=0).fit(unlabelled).vectors_
embedding = vectors.to_torch(freeze=True)
head = nn.Linear(vectors.dim, len(SUBJECTS))  # the only layer that learns from labels


def labelled(n: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Sentences as rows of word numbers, and the number of each one's subject."""
    texts, subjects = sample_text.sentences(n, seed)
    labels = [SUBJECTS.index(subject) for subject in subjects]
    return vectors.encode(texts), torch.tensor(labels)


def subject_scores(ids: torch.Tensor) -> torch.Tensor:
    word_vectors = embedding(ids)  # (sentences, words, 16)
    sentence_vectors = word_vectors.mean(dim=1)  # (sentences, 16)
    return head(sentence_vectors)  # (sentences, subjects)


train_ids, train_labels = labelled(12, seed=1)
optimiser = torch.optim.Adam(head.parameters(), lr=0.05)
for _ in range(100):
    loss = nn.functional.cross_entropy(subject_scores(train_ids), train_labels)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

test_ids, test_labels = labelled(300, seed=2)
guesses = subject_scores(test_ids).argmax(dim=1)
accuracy = (guesses == test_labels).float().mean()
print(f"Accuracy from 12 labels: {accuracy:.0%}")
