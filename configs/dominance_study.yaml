# To scale a file instead of simulating:
#   matrix: data/tasting.csv
#   favours: row      # or column: the item that a cell counts the wins of
#   n_judges: 30      # only for proportions

# Nine items, as in the paper's example, far enough apart that some pairs are unanimous.
items: 9
spread: 3.0
judges: [5, 20, 78, 300, 2000]
repeats: 500

full:
  repeats: 10000
