# A first comparison on shipped data: under a minute, and no network.
# iris-wine has two subgroups of labels, which SGPNN learns together and PNN one by one.
name: quickstart
datasets: [iris, wine, glass, housing, stock, vehicle, iris-wine]
methods:
  - constant
  - name: pnn
    params: &network {epochs: 300, boundary: 10}
  - name: sgpnn
    params: *network
  - nclor-ft
  - iblr
  - extra-trees
  - sgpnn-plus
evaluation: {folds: 5, repeats: 1}
metrics: [tau]
