# Does joint training help? SGPNN against one PNN per subgroup, with equal splits, hidden size, search and updates per
# source. A conjoint epoch has as many rows as the largest source's training rows, so `epoch_rows` gives PNN the same.
# sgpnn-plus is tried with and without sharing. It never shares between the sources of a product.
name: joint
datasets:
  - german
  - emotions
  - restaurants-5
  - restaurants-10
  - restaurants-20
  # Only a few training rows keep their answers in one subgroup.
  - {name: german-scarce, source: german, scarce: {subgroup: "2009", rows: 20}}
  - {name: emotions-scarce, source: emotions, scarce: {subgroup: negative, rows: 30}}
  - iris-wine
  - iris-stock
  - wine-stock
  - iris-wine-stock
methods:
  - &joint
    name: joint
    method: sgpnn
    datasets: [german, emotions, restaurants-5, restaurants-10, restaurants-20, german-scarce, emotions-scarce]
    params: {hidden: 100, epochs: 500}
    search_params: {epochs: 150, curve_points: 1}
    search: {boundary: [1, 10, 20], learning_rate: [7e-4, 5e-3, 5e-2]}
  - {<<: *joint, name: separate, method: pnn}
  - &small
    <<: *joint
    datasets: [iris-wine]
    params: {hidden: 200, epochs: 500, epoch_rows: 142}
  - {<<: *small, name: separate, method: pnn}
  - &large
    <<: *joint
    datasets: [iris-stock, wine-stock, iris-wine-stock]
    params: {hidden: 200, epochs: 500, epoch_rows: 760}
  - {<<: *large, name: separate, method: pnn}
  - {name: plus-joint, method: sgpnn-plus, datasets: &few [german, german-scarce, emotions-scarce], params: {share: true}}
  - {name: plus-separate, method: sgpnn-plus, datasets: *few, params: {share: false}}
evaluation: {folds: 5, repeats: 2, search_folds: 3}
metrics: [tau, accuracy]
