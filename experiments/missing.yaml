# The 21 benchmarks with 30% and 60% of the training labels deleted; test rows stay complete. Five folds, and one 80/20
# split for the five large sets. Every method runs with its defaults.
name: missing
datasets:
  - authorship
  - bodyfat
  - {name: calhousing, evaluation: &once {test_size: 0.2}}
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
  # The slower methods run on the first split only, and the kernel and boosting methods on the small sets only.
  - {name: pnn, splits: 1}
  - {name: nclor-ft, splits: 1}
  - {name: nclor-at, splits: 1}
  - {name: asaor, splits: 1}
  - &small {name: onn, splits: 1, datasets: [authorship, bodyfat, glass, housing, iris, stock, vehicle, vowel, wine, wisconsin]}
  - {<<: *small, name: mcosvm}
  - {<<: *small, name: gpor}
evaluation: {folds: 5, repeats: 1, missing: [0.3, 0.6]}
metrics: [tau]
