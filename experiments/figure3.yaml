# Figure 3 of the SGPNN paper: sigmoid against stairstep units on stock. On `stock`, each gets the same search. The paper
# uses one setting for both and does not name it, so each setting of that search is also run for both.
name: figure3
datasets:
  - stock
  - {name: b=1 rate=7e-4, source: stock}
  - {name: b=1 rate=5e-3, source: stock}
  - {name: b=1 rate=5e-2, source: stock}
  - {name: b=10 rate=7e-4, source: stock}
  - {name: b=10 rate=5e-3, source: stock}
  - {name: b=10 rate=5e-2, source: stock}
methods:
  - &searched
    name: stairstep
    method: pnn
    datasets: [stock]
    params: &stairstep {activation: stairstep, epochs: 1600, curve_points: 60}
    search_params: {epochs: 300, curve_points: 1}
    search: {boundary: [1, 10], learning_rate: [7e-4, 5e-3, 5e-2]}
  - {<<: *searched, name: sigmoid, params: &sigmoid {<<: *stairstep, activation: sigmoid}}
  - {name: stairstep, method: pnn, datasets: [b=1 rate=7e-4], params: {<<: *stairstep, boundary: 1, learning_rate: 7e-4}}
  - {name: sigmoid, method: pnn, datasets: [b=1 rate=7e-4], params: {<<: *sigmoid, boundary: 1, learning_rate: 7e-4}}
  - {name: stairstep, method: pnn, datasets: [b=1 rate=5e-3], params: {<<: *stairstep, boundary: 1, learning_rate: 5e-3}}
  - {name: sigmoid, method: pnn, datasets: [b=1 rate=5e-3], params: {<<: *sigmoid, boundary: 1, learning_rate: 5e-3}}
  - {name: stairstep, method: pnn, datasets: [b=1 rate=5e-2], params: {<<: *stairstep, boundary: 1, learning_rate: 5e-2}}
  - {name: sigmoid, method: pnn, datasets: [b=1 rate=5e-2], params: {<<: *sigmoid, boundary: 1, learning_rate: 5e-2}}
  - {name: stairstep, method: pnn, datasets: [b=10 rate=7e-4], params: {<<: *stairstep, boundary: 10, learning_rate: 7e-4}}
  - {name: sigmoid, method: pnn, datasets: [b=10 rate=7e-4], params: {<<: *sigmoid, boundary: 10, learning_rate: 7e-4}}
  - {name: stairstep, method: pnn, datasets: [b=10 rate=5e-3], params: {<<: *stairstep, boundary: 10, learning_rate: 5e-3}}
  - {name: sigmoid, method: pnn, datasets: [b=10 rate=5e-3], params: {<<: *sigmoid, boundary: 10, learning_rate: 5e-3}}
  - {name: stairstep, method: pnn, datasets: [b=10 rate=5e-2], params: {<<: *stairstep, boundary: 10, learning_rate: 5e-2}}
  - {name: sigmoid, method: pnn, datasets: [b=10 rate=5e-2], params: {<<: *sigmoid, boundary: 10, learning_rate: 5e-2}}
evaluation: {test_size: 0.2, search_folds: 3, repeats: 5}
metrics: [rho, tau]
curves: true
