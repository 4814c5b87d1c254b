# Search bases and classifiers on the synthetic route log:
#   prefelicit train --config configs/routes_grid.yaml
data: data/routes.csv
out: out/routes_grid.skops

query: query
chosen: chosen
user: user
option: option

# Each entry is a grid of its own: every combination of its values is a candidate.
grid:
  - basis: [auto, linear]
  - basis: [polynomial, spline]
    dimension: [15, 35]
  - classifier: forest

held_out: known
folds: 3
n_jobs: 1  # -1 uses every core
# scheduler: tcp://127.0.0.1:8786  # sends the search to a Dask cluster
