# The best published figures that we know of for the catalogue's datasets. Reports show them beside ours, and no method
# is tuned to them. Better ones may exist. A figure's key is a dataset, or "dataset / subgroup".

- source: Gkrinias, diploma thesis, NTUA 2023, Tables 6.3 and 6.4
  metrics: [tau]
  figures: {authorship: "0.940", bodyfat: "0.283", calhousing: "0.491", cpu: "0.518", elevators: "0.803", fried: "0.995",
            housing: "0.825", pendigits: "0.976", segment: "0.977", wine: "0.956", wisconsin: "0.619"}

# From data/tables/label_ranking/0/test_score/mean.csv of Advueu963/MORE-PLR on GitHub, at the commit named below. Its
# other figures are no better than those here. It measures tau_x, which equals tau where the truth has no ties.
- source: the tables in the repository of Thies, Alfaro and Bengs's MORE-PLR, for a forest for each label
  metrics: [tau]
  figures: {glass: "0.910", iris: "0.976"}

- source: Korba, PhD thesis, 2018, Tables 8.2 and 8.4
  metrics: [tau]
  figures: {vehicle: "0.890", vowel: "0.920"}

- source: Cheng et al. 2009, as quoted in the SGPNN paper
  metrics: [tau]
  figures: {stock: "0.927"}

# The means of the 50 folds in data/raw_results/PLR-RFR/PLR_politicalEvaluation_*.csv of Advueu963/MORE-PLR on GitHub,
# at commit 1b9c03713ee7d36c773e704d3b7cfeb6f9b0eca4.
- source: >-
    the raw results of Thies, Alfaro and Bengs's MORE-PLR, by five repeats of ten folds. It is their best setting of a
    forest for each label. Their pairwise forests have 0.695
  metrics: [tau_x]
  figures: {plr-political: "0.712"}

- source: >-
    SGPNN in the SGPNN paper's Table 4, which has 0.616 and 0.56 for PNN. It names no metric, and the authors' code
    computes rho
  metrics: [tau, rho]
  figures: {emotions-391 / positive: "0.87", emotions-391 / negative: "0.82"}
