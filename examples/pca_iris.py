"""PCA is an SVD of the centred data. It can only rotate, so it cannot part two rings."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn import datasets

import veclearn as vl

iris = datasets.load_iris()
centred = iris.data - iris.data.mean(axis=0)
_, lengths, axes = np.linalg.svd(centred, full_matrices=False)  # the longest axis comes first
by_hand = centred @ axes[:2].T
print(f"Two components keep {(lengths[:2] ** 2).sum() / (lengths**2).sum():.0%} of the variance.")

ours = vl.PCA(2).fit_transform(iris.data)
by_hand *= np.sign((by_hand * ours).sum(axis=0))  # an axis may point either way
print("NumPy and veclearn agree:", np.allclose(by_hand, ours, atol=1e-4))

# No straight line parts the rings, however they are turned. A third feature, the squared distance
# from the centre, lifts one above the other. A kernel finds such features without being told.
points, ring = datasets.make_circles(500, factor=0.3, noise=0.05, random_state=0)
lifted = np.column_stack([points, 3 * (points**2).sum(axis=1)])
codes = {
    "PCA": vl.PCA(2).fit_transform(points),
    "PCA with x² + y²": vl.PCA(2).fit_transform(lifted),
    "Kernel PCA": vl.KernelPCA(2, gamma=4).fit_transform(points),
}

figure, panels = plt.subplots(1, 4, figsize=(14, 3.6), layout="constrained")
for species, name in enumerate(iris.target_names):
    panels[0].scatter(*ours[iris.target == species].T, s=10, label=name)
panels[0].set_title("Iris, PCA")
panels[0].legend()
for panel, (name, found) in zip(panels[1:], codes.items(), strict=True):
    right = np.mean((found[:, 0] > np.median(found[:, 0])) == ring)
    print(f"{name}: the first component tells the ring of {max(right, 1 - right):.0%}.")
    panel.scatter(*found.T, c=ring, s=10, cmap="coolwarm")
    panel.set_title(f"Rings, {name}")
figure.savefig("pca.png")
