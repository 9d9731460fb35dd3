# The emotions rows of the SGPNN paper's Table 4, on the 391 songs of the authors' own file, with table4.yaml's protocol.
name: songs
datasets: [emotions-391]
methods:
  - constant
  - &paper
    name: pnn
    params: {hidden: 100, epochs: 5000}
    search_params: {epochs: 1000, curve_points: 1}
    search:
      boundary: [1, 10, 20, null]  # null is the paper's rule, b = 2n
      learning_rate: [7e-4, 5e-3, 5e-2]
      dropout: [0.0, 0.5]
  - {<<: *paper, name: sgpnn}
  - {name: pnn-printed, method: pnn, params: &printed {boundary: 10, hidden: 100, learning_rate: 0.05, epochs: 5000}}
  - {name: sgpnn-printed, method: sgpnn, params: *printed}
evaluation: {test_size: 0.2, repeats: 5}
metrics: [tau, rho, accuracy]
