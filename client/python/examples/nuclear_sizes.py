"""Plots the sizes of the nuclei in a folder of fields: nuclear_sizes.py FOLDER PLOT.png"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import cytomill

paths = sorted(Path(sys.argv[1]).glob("*.tif"))
with cytomill.Client() as client:
    results = client.map(paths, recipe="nuclei-fluorescence", only="objects")
    nuclei = pd.concat(
        {Path(each.source).stem: each.table("objects").to_pandas() for each in results}
    )

print(nuclei.groupby(level=0)["area"].agg(["count", "median"]))
nuclei["area"].plot.hist(bins=40, xlabel="Area of a nucleus, in pixels")
plt.savefig(sys.argv[2])
