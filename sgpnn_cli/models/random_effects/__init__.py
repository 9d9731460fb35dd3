"""How each id differs from what its features predict, as in a mixed model, and the forecast that follows.

A *cell* is one label in one row. Its latent value is its row of the `design` times the coefficients of the row's id.
A ranking follows those values by the Plackett–Luce model, and a score is that value plus normal noise, on the normal
`scale`. Where there are scores, an id's rows with equal features are a *unit*, whose coefficients vary around the id's.

`fitting` has the steps of a fit, `state` what is stored, and `predictive` how every output is read from it.
"""
