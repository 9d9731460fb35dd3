# Table 5 of the SGPNN paper, with every cell measured on the same splits. Each method but `iblr`, `ib-pl` and
# `sgpnn-plus`, which tune themselves, gets a search on the training rows, one parameter after another.
name: table5
datasets: [iris, wine, stock, iris-wine-stock]
methods:
  - constant
  - name: pnn
    datasets: &single [iris, wine, stock]
    params: {hidden: 100, epochs: 5000}
    search_params: {epochs: 1000}
    search: &paper
      boundary: [1, 10, 20, null]  # null is the paper's rule, b = 2n
      learning_rate: [7e-4, 5e-3, 5e-2]
      dropout: [0.0, 0.5]
  - name: sgpnn
    datasets: [iris-wine-stock]
    params: {hidden: 200, epochs: 5000}
    search_params: {epochs: 1000}
    search: *paper
  - {name: nclor-ft, datasets: *single, search: {penalty: [0.1, 1.0, 10.0], diversity: [0.5, 0.9]}}
  - {name: nclor-at, datasets: *single, search: {penalty: [0.01, 0.1, 1.0], diversity: [0.5, 0.9]}}
  - {name: clustering, datasets: *single, search: {prototypes: [8, 24, 64], penalty: [0.003, 0.03, 0.3]}}
  - {name: iblr, datasets: *single}
  - {name: ib-pl, datasets: *single}
  - {name: tree, datasets: *single, search: {min_leaf: [1, 2, 3, 5, 10]}}
  - &forest {name: lrf, datasets: *single, search: {features: [sqrt, 0.6, 1.0], min_leaf: [1, 3]}}
  - {name: boostlr, datasets: *single, search: {base_params: [{min_leaf: 1}, {min_leaf: 3}]}}
  - {<<: *forest, name: pairwise-forest}
  - {<<: *forest, name: extra-trees}
  - name: mlp-lr
    datasets: *single
    search: {signal: [local, combined], penalty: [0.003, 0.02, 0.05], learning_rate: [0.5, 1.5]}
  - {name: rpc, datasets: *single, search: {C: [0.1, 1.0, 10.0, 100.0]}}
  - {name: sgpnn-plus, datasets: *single}
evaluation: {folds: 5, repeats: 2}
metrics: [tau, rho]
