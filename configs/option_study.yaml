# Strengths are uniform on [0, 2] and the noise is logistic, as in the paper.
# The thresholds of 4 and 5 options are the paper's. Those of 6 and 7 follow its design: the sizes
# of win are about equally likely, and ties are rare.
thresholds:
  4: [1.35]
  5: [0.1, 1.35]
  6: [0.8, 1.8]
  7: [0.1, 0.85, 1.85]

# Each cell is run in this many batches, and the counts below are for one batch.
batches: 4

table_comparisons: [15, 20, 25, 30, 40, 50, 100, 300]
table_runs: 2500
table_fits: 500

crossover_items: [5, 6, 8, 10]
crossover_ratios:
  4: [2.0, 2.25, 2.5, 2.75, 3.0, 3.5]
  5: [2.0, 2.25, 2.5, 2.75, 3.0, 3.5]
  6: [1.25, 1.5, 1.75, 2.0, 2.25, 2.5, 3.0]
  7: [1.25, 1.5, 1.75, 2.0, 2.25, 2.5, 3.0]
crossover_fits: 400

# The paper's 100,000 runs at each of its sizes.
full:
  batches: 40
  table_fits: 2500
  table_comparisons: [10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 30, 40, 50,
    60, 70, 80, 90, 100, 200, 300, 400, 500, 600, 700, 800, 900, 1000]
  crossover_items: [5, 6, 8, 10, 12, 14]
