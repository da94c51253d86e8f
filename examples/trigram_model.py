"""A trigram language model learns one paragraph by heart, in plain PyTorch and in ours."""

import re
from collections import Counter, defaultdict

import torch
from torch import nn

import veclearn as vl

PARAGRAPH = (
    "Every morning the old ferry leaves the quay before the baker has lit her oven. It carries "
    "two dogs, a crate of lemons and whoever missed the last bus home. Halfway across, the pilot "
    "cuts the engine and listens for the bell on the far rock, because fog hides everything "
    "else. When the bell answers, he nods, starts up again and steers a little north. Nobody "
    "aboard has ever seen a chart. By noon the old ferry is back, lighter by some lemons and "
    "heavier by a week of letters, and the two dogs are asleep on the warm deck."
)

tokens = ["<start>", "<start>", *re.findall(r"\w+", PARAGRAPH.lower()), "<end>"]
words = sorted(set(tokens))
ids = [words.index(token) for token in tokens]
trigrams = [ids[i : i + 3] for i in range(len(ids) - 2)]

# The best guess after two words is what most often follows them. So a pair that comes twice with
# different endings, as "the bell" does, must be wrong once.
endings = defaultdict(Counter)
for first, second, third in trigrams:
    endings[first, second][third] += 1
right = sum(max(counts.values()) for counts in endings.values())
print(f"At best: {len(trigrams) - right} of {len(trigrams)} next words are wrong.")

# The vectors of two words, side by side, give a score to every word that might come next.
torch.manual_seed(0)
network = nn.Sequential(
    nn.Embedding(len(words), 10),
    nn.Flatten(),
    nn.Linear(2 * 10, 128),
    nn.ReLU(),
    nn.Linear(128, len(words)),
)
pairs = torch.tensor([[first, second] for first, second, _ in trigrams])
next_words = torch.tensor([third for _, _, third in trigrams])
optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
for _ in range(200):
    loss = nn.functional.cross_entropy(network(pairs), next_words)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

wrong = (network(pairs).argmax(dim=1) != next_words).sum()
the_bell = torch.tensor([[words.index("the"), words.index("bell")]])  # a batch of one pair
chances = network(the_bell)[0].softmax(dim=0)
guesses = [f"{words[i]} {chances[i]:.0%}" for i in chances.topk(2).indices]
print(f"Plain PyTorch: {wrong} wrong. After 'the bell':", ", ".join(guesses))

model = vl.NGramLanguageModel(n_components=10, context=2, hidden=128, random_state=0)
model.fit([PARAGRAPH])
scores = model.evaluate([PARAGRAPH])
wrong = round(scores["error_rate"] * scores["tokens"])
guesses = [f"{word} {chance:.0%}" for word, chance in model.predict("the bell", n=2)]
print(f"veclearn: {wrong} wrong. After 'the bell':", ", ".join(guesses))
