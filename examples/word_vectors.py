"""One-hot vectors say nothing about meaning. Vectors that predict their neighbours do."""

import matplotlib.pyplot as plt
import numpy as np
import sample_text
import torch
from torch import nn

import veclearn as vl

# A cosine is 1 for vectors that point the same way, and 0 for those at right angles.
placed = vl.WordVectors(["cat", "kitty", "dog", "boy"], [[-1, 4], [-2, 5], [3, -2], [-2, -3]])
print("Placed by hand, nearest to cat:", placed.similar("cat", 1)[0].word)

texts, _ = sample_text.sentences(3000)
words = " ".join(group for groups in sample_text.SUBJECTS.values() for group in groups).split()
tables = {"One-hot": vl.WordVectors(words, np.eye(len(words)))}

# Skip-gram: a word's vector should score high with those of the words beside it, and low with
# those of words drawn at random. So words that keep the same company end up alike.
torch.manual_seed(0)
lines = [[words.index(w) for w in text.rstrip(".").split() if w in words] for text in texts]
pairs = torch.tensor([(a, b) for line in lines for a in line for b in line if a != b])
centres, contexts = nn.Embedding(len(words), 16), nn.Embedding(len(words), 16)
nn.init.normal_(centres.weight, std=0.01)
optimiser = torch.optim.Adam([centres.weight, contexts.weight], 0.02)
for _ in range(300):
    word, beside = pairs[torch.randint(len(pairs), (256,))].T
    others = torch.column_stack([beside, torch.randint(len(words), (256, 5))])
    scores = (centres(word)[:, None] * contexts(others)).sum(2)  # (256, 1 true + 5 negatives)
    optimiser.zero_grad()
    signs = torch.tensor([1, -1, -1, -1, -1, -1])
    (-nn.functional.logsigmoid(signs * scores).mean()).backward()
    optimiser.step()
tables["Plain PyTorch"] = vl.WordVectors(words, centres.weight.detach().numpy())

# CBOW predicts a word from its neighbours instead, and the hierarchical loss needs no negatives.
for architecture in ("skipgram", "cbow"):
    for loss in ("negative", "hierarchical"):
        model = vl.Word2Vec(16, architecture, loss, sample=0, random_state=0).fit(texts)
        tables[f"veclearn, {architecture}, {loss}"] = model.vectors_

print(f"{'Cosine of boat with':34}{'ferry':>7}{'soup':>7}")
for name, table in tables.items():
    print(f"{name:34}{table.cosine('boat', 'ferry'):7.2f}{table.cosine('boat', 'soup'):7.2f}")

figure, panels = plt.subplots(1, 3, figsize=(15, 5.2), sharey=True, layout="constrained")
for panel, (name, table) in zip(panels, tables.items(), strict=False):
    cosines = [[table.cosine(a, b) for a in words] for b in words]
    image = panel.imshow(cosines, cmap="RdBu_r", vmin=-1, vmax=1)
    panel.set_xticks(range(len(words)), words, rotation=90)
    panel.set_yticks(range(len(words)), words)
    panel.set_title(name)
figure.colorbar(image, label="cosine")
figure.savefig("cosines.png")
