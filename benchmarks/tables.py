"""From a table file to PCA codes, beside pandas and Polars with scikit-learn."""

import argparse

import measure
import numpy as np
import polars as pl

SCALED_PCA = """
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
PCA(2).fit(scale(values))
"""
PANDAS = """
import sys, pandas
values = pandas.read_csv(sys.argv[1], sep=sys.argv[2], decimal=sys.argv[3]).to_numpy()
"""
POLARS = """
import sys, polars
table = polars.read_csv(sys.argv[1], separator=sys.argv[2], decimal_comma=sys.argv[3] == ",")
values = table.to_numpy()
"""
# Rows, columns, the separator, the decimal mark and the quoting.
TABLES = {
    "600,000 x 12": (600_000, 12, ",", ".", "necessary"),
    "the same, all quoted": (600_000, 12, ",", ".", "always"),
    "the same, with decimal commas": (600_000, 12, ";", ",", "necessary"),
    "100 x 2,000": (100, 2_000, ",", ".", "necessary"),
    "100 x 20,000": (100, 20_000, ",", ".", "necessary"),
}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with measure.workspace() as folder:
        path, model = folder / "table.csv", folder / "model"
        measure.heading("Table", "veclearn", "pandas", "Polars")
        for name, (rows, columns, separator, decimal, quoting) in TABLES.items():
            table = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).round(4))
            table.write_csv(
                path, separator=separator, decimal_comma=decimal == ",", quote_style=quoting
            )
            ours = [measure.veclearn("fit", "pca", path, "-o", model, "--dim", 2) for _ in range(3)]
            peers = [
                [measure.python(read + SCALED_PCA, path, separator, decimal) for _ in range(3)]
                for read in (PANDAS, POLARS)
            ]
            measure.row(name, *(min(cost.seconds for cost in costs) for costs in [ours, *peers]))


if __name__ == "__main__":
    main()
