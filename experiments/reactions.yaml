# Reaction conditions on four plates, from RDKit's descriptors (the `chem` extra). A substrate stays on one side of
# every split. Each plate runs whole, and with so many training cells deleted that about three a row are left.
name: reactions
datasets:
  - {name: deoxyf, evaluation: {missing: [0.0, 0.85]}}
  - {name: aryl-scope-ligand, evaluation: {missing: [0.0, 0.875]}}
  - {name: cn-processed, evaluation: {missing: [0.0, 0.75]}}
  - {name: maldi-amine, evaluation: {missing: [0.0, 0.25]}}
methods:
  - constant
  - best-label
  - score-forest
  - extra-trees
  - sgpnn-plus
evaluation: {folds: 5, repeats: 3}
metrics: [tau, gap_closed, regret@1, regret@3]
