# Algorithm selection on 14 ASlib scenarios, by PAR10 and without feature costs. The five folds are the official ten,
# modulo 5. Every method runs with its defaults.
name: aslib
datasets:
  - aslib-ASP-POTASSCO
  - aslib-BNSL-2016
  - aslib-CPMP-2015
  - aslib-GLUHACK-2018
  - aslib-IPC2018
  - aslib-MAXSAT-PMS-2016
  - aslib-MAXSAT12-PMS
  - aslib-MIP-2016
  - aslib-QBF-2011
  - aslib-QBF-2016
  - aslib-SAT11-HAND
  - aslib-SAT11-RAND
  - aslib-SAT12-INDU
  - aslib-SAT18-EXP
methods:
  - constant
  - best-label
  - score-forest
  - extra-trees
  - sgpnn-plus
  - {name: sgpnn-plus-fast, method: sgpnn-plus, params: {fast: true}}
evaluation: {folds: 5, repeats: 1}
metrics: [gap_closed, tau, ndcg]
