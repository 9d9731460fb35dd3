# Both NCLOR variants beside the six comparators of their paper, a plain regression network and sgpnn-plus.
# Each search minimises the mean absolute error on the training rows, one parameter after another.
name: nclor
seed: 0
datasets: [era, esl, lev, swd, balance-scale, toy]
methods:
  - constant
  - name: nclor-ft
    search: {penalty: [0.1, 1.0, 10.0], diversity: [0.5, 0.9]}
  - name: nclor-at
    search: {penalty: [0.3, 1.0]}
  - name: regression-network
    method: nclor-ft
    params: {members: 1}
    search: {penalty: [0.1, 1.0, 10.0], hidden: [4, 8, 32]}
  - name: asaor
    search: {decision: [mode, median], min_leaf: [1, 3, 5, 10, 20]}
  - name: mcosvm
    search: {gamma: [0.1, 0.3, 2.0], C: [0.5, 3.0, 30.0]}
  - name: orboost
    search: {directions: [0, 16], rounds: [50, 200, 1000], margins: [all, adjacent]}
  - name: onn
    search: {penalty: [0.1, 1.0, 10.0], hidden: [4, 16, 32]}
  - name: svor
    search: {gamma: [0.1, 0.3, 2.0], C: [0.5, 3.0, 30.0]}
  - name: gpor
    search: {decision: [mode, median], gamma: [0.1, 0.3, 2.0], noise: [0.07, 0.2, 0.5]}
  - sgpnn-plus
evaluation: {folds: 5, repeats: 1, search_folds: 3}
metrics: [accuracy, mae]
search_metric: mae
