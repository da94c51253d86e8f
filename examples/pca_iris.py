"""PCA of the iris flowers, and two rings that only kernel PCA separates."""

from sklearn import datasets

import veclearn as vl

iris = datasets.load_iris()
pca = vl.PCA(2).fit(iris.data)
print(f"Two components keep {pca.explained_variance_ratio_.sum():.0%} of the variance.")
vl.plot_map(pca, iris.data, iris.target_names[iris.target]).savefig("iris.png")

points, ring = datasets.make_circles(500, factor=0.3, noise=0.05, random_state=0)
for model in (vl.PCA(2), vl.KernelPCA(2)):
    vl.plot_map(model.fit(points), points, ring).savefig(f"rings-{model.kind}.png")
