# Rankings with real ties: how voters place six parties. Ten folds and tau_x, as in the published figures.
name: political
datasets: [plr-political]
methods:
  - {name: constant, params: &ties {ties: true}}
  - {name: iblr, params: *ties}
  - {name: lrf, params: *ties}
  - {name: extra-trees, params: *ties}
  - {name: rpc, params: *ties}
  - {name: sgpnn-plus, params: *ties}
evaluation: {folds: 10, repeats: 1}
metrics: [tau_x, tau]
