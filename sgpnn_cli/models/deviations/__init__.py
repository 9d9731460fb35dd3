"""How each id deviates from what its features predict, and what its known answers say about its other ones.

`fitting` has the steps of a fit, and `state` what is stored and how history changes a forecast.
"""
