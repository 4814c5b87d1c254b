# The plain mean, the joint MAP and the default, on synthetic panels from Vorobev's model.
scores_per_project: [1, 2, 3, 4, 6, 8, 12]
repeats: 50
n_projects: 120
n_authors: 30
n_experts: 15
p: 1.0 # spread of a project's level around its author's
q: 3.0 # an expert of level E, from 1 to 5, has spread q / E

# The paper reports no experiment, so the full size is only a finer and longer run.
full:
  scores_per_project: [1, 2, 3, 4, 5, 6, 8, 10, 12, 15]
  repeats: 1000
