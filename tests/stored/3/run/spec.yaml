name: run
datasets: [{file: generated.csv, scores: {drinks: [a, b, c]}, ordinal: grade, levels: [low, mid, high], id: who}]
methods:
  - {name: sgpnn, params: {epochs: 5, curve_points: 2}, search: {boundary: [1, 10]}, search_metric: regret}
  - {name: pnn, params: {epochs: 5, activation: linear, coding: paper}, search: {learning_rate: [1e6, 1e-4]}}
evaluation: {folds: 3, repeats: 1, search_folds: 2}
metrics: [tau, paper_rho, mae]
curves: true
