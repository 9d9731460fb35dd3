# Table 4 of the SGPNN paper: an 80/20 split, a sequential search at 1,000 epochs, and a refit for 5,000.
# The search has 5 folds, and 2 on conjoint data.
name: table4
datasets:
  - restaurants-5
  - restaurants-10
  - restaurants-20
  - german
  - emotions
  - sushi
  - iris-wine
  - iris-stock
  - wine-stock
  - iris-wine-stock
  # The paper splits the rows of the product, so that every test row's parts are among the training rows.
  - {name: iris-wine-leaking, source: iris-wine, split: product-rows}
  - {name: iris-stock-leaking, source: iris-stock, split: product-rows}
  - {name: wine-stock-leaking, source: wine-stock, split: product-rows}
  - {name: iris-wine-stock-leaking, source: iris-wine-stock, split: product-rows}
methods:
  - constant
  - &paper
    name: pnn
    datasets: [restaurants-5, restaurants-10, restaurants-20, german, emotions, sushi]
    params: {hidden: 100, epochs: 5000}
    search_params: {epochs: 1000, curve_points: 1}  # a search reads no learning curve
    search:
      boundary: [1, 10, 20, null]  # null is the paper's rule, b = 2n
      learning_rate: [7e-4, 5e-3, 5e-2]
      dropout: [0.0, 0.5]
  - <<: *paper
    name: sgpnn
  - <<: *paper
    name: pnn
    datasets: [iris-wine, iris-stock, wine-stock, iris-wine-stock]
    params: {hidden: 200, epochs: 5000}
  - <<: *paper
    name: sgpnn
    datasets: [iris-wine, iris-stock, wine-stock, iris-wine-stock,
               iris-wine-leaking, iris-stock-leaking, wine-stock-leaking, iris-wine-stock-leaking]
    params: {hidden: 200, epochs: 5000}
  # The hyperparameters that the table prints, with no search. pnn has one subgroup at a time, so it takes one rate.
  - name: pnn-printed
    method: pnn
    datasets: &restaurants [restaurants-5, restaurants-10, restaurants-20]
    params: {boundary: 1, hidden: 100, learning_rate: 0.06, epochs: 5000}
  - {name: pnn-printed, method: pnn, datasets: [german, sushi], params: &wide {boundary: 20, hidden: 100, learning_rate: 0.05, epochs: 5000}}
  - {name: pnn-printed, method: pnn, datasets: [emotions], params: &emotions {<<: *wide, boundary: 10}}
  - name: pnn-printed
    method: pnn
    datasets: &products [iris-wine, iris-stock, wine-stock, iris-wine-stock]
    params: &conjoint {boundary: 10, hidden: 200, learning_rate: 7e-4, epochs: 5000}
  - {name: sgpnn-printed, method: sgpnn, datasets: *restaurants, params: &narrow {<<: *wide, boundary: 1, learning_rate: [0.06, 0.07]}}
  - {name: sgpnn-printed, method: sgpnn, datasets: [german], params: &german {<<: *wide, learning_rate: [0.05, 0.06]}}
  - {name: sgpnn-printed, method: sgpnn, datasets: [emotions], params: *emotions}
  - {name: sgpnn-printed, method: sgpnn, datasets: [sushi], params: *wide}
  - {name: sgpnn-printed, method: sgpnn, datasets: *products, params: *conjoint}
  # The paper's own protocol: those settings with its zeros and plateaus, on its split, for the metric paper_rho.
  - {name: sgpnn-paper, method: sgpnn, datasets: *restaurants, params: {<<: *narrow, coding: paper}}
  - {name: sgpnn-paper, method: sgpnn, datasets: [german], params: {<<: *german, coding: paper}}
  - {name: sgpnn-paper, method: sgpnn, datasets: [emotions], params: {<<: *emotions, coding: paper}}
  - {name: sgpnn-paper, method: sgpnn, datasets: [sushi], params: {<<: *wide, coding: paper}}
  - name: sgpnn-paper
    method: sgpnn
    datasets: [iris-wine-leaking, iris-stock-leaking, wine-stock-leaking, iris-wine-stock-leaking]
    params: {<<: *conjoint, coding: paper}
  - {name: constant-paper, method: constant, params: {coding: paper}}
  - name: sgpnn-plus
    datasets: [restaurants-5, restaurants-10, restaurants-20, german, emotions, sushi,
               iris-wine, iris-stock, wine-stock, iris-wine-stock]
evaluation: {test_size: 0.2, repeats: 5}
metrics: [tau, rho, accuracy, paper_rho]
