# Partial label ranking: eleven sets whose rankings have ties, by five folds. `sgpnn-plus-strict` may not predict a tie.
# These sets are nearly classification, and published sets of the same names differ. political.yaml has real ties.
name: ties
datasets:
  - plr-iris
  - plr-wine
  - plr-ecoli
  - plr-glass
  - plr-breast
  - plr-vehicle
  - plr-authorship
  - plr-vowel
  - plr-yeast
  - plr-libras
  - plr-segment
methods:
  - {name: constant, params: &ties {ties: true}}
  - {name: iblr, params: *ties}
  - {name: tree, params: *ties}
  - {name: lrf, params: *ties}
  - {name: extra-trees, params: *ties}
  - {name: rpc, params: *ties}
  - {name: sgpnn-plus, params: *ties}
  - {name: sgpnn-plus-strict, method: sgpnn-plus, params: {fast: true}}
evaluation: {folds: 5, repeats: 1}
metrics: [tau_x, tau]
