name: run
datasets: [{file: generated.csv, scores: {drinks: [a, b, c]}, ordinal: grade, levels: [low, mid, high], id: who}]
methods: [{name: sgpnn, params: {epochs: 5, curve_points: 2}, search: {boundary: [1, 10]}}, rpc]
evaluation: {folds: 3, repeats: 1, search_folds: 2}
curves: true
