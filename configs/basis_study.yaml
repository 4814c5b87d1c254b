# The basis study:  python -m pipelines.basis_study [--size full]
families: [polynomial, fourier, haar, spline, bumps, ridges]  # of the true utility
Ks: [15, 35]      # functions in the true utility
Ka: [15, 35, 63]  # functions in the model's basis
bases: [linear, polynomial, fourier, haar, spline]
classifiers: [logistic, forest]
C: auto           # of the logistic classifier; .inf is the paper's unpenalised loss
noise: [0, 0.3]   # Thurstone's sigma; every utility has a standard deviation of 1
pairs: [300, 1000]
test_share: 0.3
repeats: 2

seed: 0
n_jobs: -1
# scheduler: tcp://127.0.0.1:8786  # sends the tasks to a Dask cluster

full:
  pairs: [10000, 50000]
  repeats: 100
