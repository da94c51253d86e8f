"""Digits squeezed through two numbers, by a plain PyTorch autoencoder and by ours."""

from itertools import pairwise

import digit_data
import matplotlib.pyplot as plt
import numpy as np
import torch
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

import veclearn as vl

train, test, labels, quick = digit_data.from_command_line()
torch.manual_seed(0)


def layers(sizes: list[int]) -> nn.Sequential:
    """With a ReLU between each two. Without those, the network could learn no more than PCA."""
    parts = [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*parts[:-1])


# The target is the input itself, so the two numbers in the middle must describe the digit.
rows = torch.from_numpy(train).flatten(1)
sizes = [rows.shape[1], *([256, 128] if quick else [1000, 500, 250]), 2]
encoder, decoder = layers(sizes), layers(sizes[::-1])
optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 1e-3)
for _ in range(165 if quick else 4700):  # 15 passes over 1,400 images, or 10 over MNIST
    batch = rows[torch.randint(len(rows), (128,))]
    optimiser.zero_grad()
    nn.functional.mse_loss(decoder(encoder(batch)), batch).backward()
    optimiser.step()
with torch.no_grad():
    plain = encoder(torch.from_numpy(test).flatten(1))
    results = {"Plain PyTorch": (plain.numpy(), decoder(plain).numpy().reshape(test.shape))}

# Ours also keeps images that look alike together, which gives a better map.
model = vl.Autoencoder(2, epochs=15 if quick else None, random_state=0).fit(train, progress=True)
ours = model.transform(test)
results["veclearn"] = ours, model.inverse_transform(ours).reshape(test.shape)

figure, panels = plt.subplots(2, 2, figsize=(11, 7), height_ratios=[4, 1], layout="constrained")
for (above, below), (name, (codes, restored)) in zip(panels.T, results.items(), strict=True):
    kept = 1 - np.mean((restored - test) ** 2) / test.var(axis=0).mean()
    alike = cross_val_score(KNeighborsClassifier(), codes, labels).mean()
    print(f"{name}: unseen digits keep {kept:.0%} of their variance;", end=" ")
    print(f"{alike:.0%} are the same digit as most of their neighbours.")
    dots = above.scatter(*codes.T, c=labels, s=6, cmap="tab10")
    above.set_title(f"{name}: the codes")
    first, second = np.hstack(test[:10]), np.hstack(restored[:10])
    below.imshow(
        np.vstack([first, np.zeros_like(first[:3]), second]), cmap="gray_r", vmin=0, vmax=1
    )
    below.set(title="Digits, and what comes back", xticks=[], yticks=[])
figure.legend(*dots.legend_elements(), loc="outside right upper")
figure.savefig("autoencoder.png")
print("Wrote autoencoder.png.")
