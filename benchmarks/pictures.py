"""The autoencoder on real pictures, beside PCA of the same size: few labels, and unseen images."""

import argparse
from pathlib import Path
from typing import NamedTuple

import measure
import numpy as np
from few_labels import draws, ours

import veclearn as vl


class Pictures(NamedTuple):
    fitted: list[Path]
    classes: list[str]
    unseen: list[Path]


def sets_of(args: argparse.Namespace) -> dict[str, Pictures]:
    sets = {}
    if args.steel:
        paths = sorted(args.steel.iterdir())
        classes = [path.stem.rpartition("_")[0] for path in paths]
        sets["steel"] = Pictures(paths[::2], classes[::2], paths[1::2])
    if args.cifar:
        paths = sorted(args.cifar.glob("*/*"))
        classes = [path.parent.name for path in paths]
        sets["CIFAR-10"] = Pictures(paths[::5], classes[::5], paths[1::5])
    for folder in args.folders:
        paths = sorted(folder.glob("*/*"))
        fitted = [path for i, path in enumerate(paths) if i % 5]
        sets[folder.name] = Pictures(fitted, [path.parent.name for path in fitted], paths[::5])
    return sets


def compare(name: str, pictures: Pictures, dim: int | None, most: int | None) -> None:
    kept = np.sort(np.random.default_rng(0).permutation(len(pictures.fitted))[:most])
    paths = [pictures.fitted[i] for i in kept]
    labels = np.unique(pictures.classes, return_inverse=True)[1][kept]
    seconds, model = measure.timed(vl.Autoencoder(dim, random_state=0).fit, paths)
    linear = vl.PCA(model.n_components_).fit(paths)
    accuracies = []
    for method in (model, linear):
        codes = method.transform(paths)
        accuracies.append(np.mean([ours(codes, labels, known) for known in draws(labels, 5)]))
    measure.row(
        name,
        len(paths),
        model.n_components_,
        f"{seconds:.0f}",
        f"{float(model.network().likeness.position_weight()):.0%}",
        *accuracies,
        model.score(pictures.unseen) / linear.score(pictures.unseen),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="images, in a subfolder a class")
    parser.add_argument("--cifar", type=Path, help="CIFAR-10's test images, likewise")
    parser.add_argument("--steel", type=Path, help="the NEU steel images, named by their class")
    parser.add_argument("--dim", type=int, help="the length of a code")
    parser.add_argument("--most", type=int, help="fit on no more images than this")
    args = parser.parse_args()
    measure.heading(
        "Data", "Images", "Code", "Seconds", "Position", "Accuracy", "PCA's", "Error over PCA's"
    )
    for name, pictures in sets_of(args).items():
        compare(name, pictures, args.dim, args.most)


if __name__ == "__main__":
    main()
