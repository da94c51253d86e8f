"""A trigram language model learns one paragraph by heart, in plain PyTorch and in ours."""

import re
from collections import Counter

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
trigrams = torch.tensor([words.index(token) for token in tokens]).unfold(0, 3, 1)
before, after = trigrams[:, :2], trigrams[:, 2]

# A pair that comes twice with different endings, as "the bell" does, must be wrong once.
most = {(a, b): n for (a, b, _), n in Counter(map(tuple, trigrams.tolist())).most_common()[::-1]}
print(f"At best: {len(after) - sum(most.values())} of {len(after)} next words are wrong.")

# The vectors of two words, side by side, give a score to every word that might come next.
torch.manual_seed(0)
network = nn.Sequential(
    nn.Embedding(len(words), 10),
    nn.Flatten(),
    nn.Linear(2 * 10, 128),
    nn.ReLU(),
    nn.Linear(128, len(words)),
)
optimiser = torch.optim.Adam(network.parameters(), 0.01)
for _ in range(200):
    optimiser.zero_grad()
    nn.functional.cross_entropy(network(before), after).backward()
    optimiser.step()
wrong = (network(before).argmax(1) != after).sum()
chances = network(torch.tensor([[words.index("the"), words.index("bell")]]))[0].softmax(0)
guesses = [f"{words[i]} {chances[i]:.0%}" for i in chances.topk(2).indices]
print(f"Plain PyTorch: {wrong} wrong. After 'the bell':", ", ".join(guesses))

model = vl.NGramLanguageModel(10, context=2, hidden=128, random_state=0).fit([PARAGRAPH])
scores = model.evaluate([PARAGRAPH])
wrong = round(scores["error_rate"] * scores["tokens"])
guesses = [f"{word} {chance:.0%}" for word, chance in model.predict("the bell", 2)]
print(f"veclearn: {wrong} wrong. After 'the bell':", ", ".join(guesses))
