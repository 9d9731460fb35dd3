"""sgpnn-plus: networks, forests and a Gaussian process, blended by how well each predicts held-out rows.

`fitting` has the steps of a fit, and `state` those of a prediction. These words mean the same in every file:

- A *design* says how to train a *member*. A *candidate* is a design with its prior weight in the blend.
- A *trial* is a briefly trained member's prediction for rows that it has not seen.
- A *margin* is one label's utility minus another's.
- An *edge* is 2 · P(one label precedes another) − 1: from −1 to 1, and 0 for a toss-up.
- A *group* is the rows of one id. They stay on one side of every split.
"""
