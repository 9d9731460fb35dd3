# The 21 benchmarks by 10-fold cross-validation: three repeats, and one for the five large sets.
# Every method runs with its defaults.
name: kebi
datasets:
  - authorship
  - bodyfat
  - {name: calhousing, evaluation: &once {repeats: 1}}
  - {name: cpu, evaluation: *once}
  - {name: elevators, evaluation: *once}
  - {name: fried, evaluation: *once}
  - glass
  - housing
  - iris
  - {name: pendigits, evaluation: *once}
  - segment
  - stock
  - vehicle
  - vowel
  - wine
  - wisconsin
  - cold
  - diau
  - dtt
  - heat
  - spo
methods:
  - constant
  - clustering
  - iblr
  - ib-pl
  - tree
  - lrf
  - boostlr
  - mlp-lr
  - rpc
  - pairwise-forest
  - extra-trees
  - sgpnn-plus
  - {name: sgpnn-plus-fast, method: sgpnn-plus, params: {fast: true}}
evaluation: {folds: 10, repeats: 3}
metrics: [tau, rho]
