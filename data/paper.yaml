# The figures printed in "Subgroup Preference Neural Network" (the SGPNN paper), digit for digit, misprints included.
# They are quoted so that they stay as printed. `ours` names the datasets of the shipped specs that answer to a row.

table2:
  - {dataset: rest-food-services, ours: restaurants-5, category: user rating, domain: single, type: real, relation: "∼",
     rows: "92", features: "13", subgroups: "2", labels: "5, 5", distinct: "87.7%"}
  - {dataset: rest-food-services, ours: restaurants-10, category: user rating, domain: single, type: real, relation: "∼",
     rows: "100", features: "13", subgroups: "2", labels: "10, 10", distinct: "76.9%"}
  - {dataset: rest-food-services, ours: restaurants-20, category: user rating, domain: single, type: real, relation: "∼",
     rows: "176", features: "13", subgroups: "2", labels: "20, 20", distinct: "57.7%"}
  - {dataset: german-2005/9, ours: german, category: election, domain: single, type: s-s, relation: "∼",
     rows: "412", features: "31", subgroups: "2", labels: "5, 5", distinct: "100%"}
  - {dataset: emotions, ours: emotions, category: music, domain: single, type: s-s, relation: "≻, ∼, ≺",
     rows: "392", features: "72", subgroups: "3", labels: "4, 2", distinct: "100%"}
  - {dataset: sushi, ours: sushi, category: user rating, domain: single, type: s-s, relation: "⊥",
     rows: "4825", features: "10", subgroups: "3", labels: "10, 10, 10", distinct: "95%"}
  - {dataset: iris-wine, ours: iris-wine, category: bio.-chem., domain: multi., type: s-s, relation: "⊥",
     rows: "26,700", features: "17", subgroups: "2", labels: "3, 3", distinct: "99.7%"}
  - {dataset: iris-stock, ours: iris-stock, category: bio.-trades, domain: multi., type: s-s, relation: "⊥",
     rows: "142,500", features: "9", subgroups: "2", labels: "3, 5", distinct: "99.8%"}
  - {dataset: wine-stock, ours: wine-stock, category: chem.-trades, domain: multi., type: s-s, relation: "⊥",
     rows: "169,100", features: "18", subgroups: "2", labels: "3, 5", distinct: "100%"}
  - {dataset: iris-wine-stock, ours: iris-wine-stock, category: bio.-chem.-trades, domain: multi., type: s-s, relation: "⊥",
     rows: "25,365,000", features: "22", subgroups: "3", labels: "3, 3, 5", distinct: "99.9%"}

# Each rule: the ranks that the paper allows for each feeling, and the relation of the positive to the negative ones.
table3:
  feelings: {positive: [amazed-surprised, happy-pleased, relaxing-calm], negative: [sad-lonely, angry-aggressive]}
  rules:
    - {positive: ["1", "1–3", "1–3"], relation: "≻", negative: ["1–3", "1–3"]}
    - {positive: ["1", "1–3", "1–3"], relation: "∼", negative: ["1–3", "1"]}
    - {positive: ["2 or 3", "1–3", "1–3"], relation: "≺", negative: ["1–3", "1"]}
    - {positive: ["2 or 3", "1–3", "1–3"], relation: "∼", negative: ["1–3", "1–3"]}
    - {positive: ["2 or 3", "1", "1–3"], relation: "≺", negative: ["1", "1–3"]}
    - {positive: ["2 or 3", "2 or 3", "1–3"], relation: "≻", negative: ["1", "1"]}

table4:
  average: {pnn: "0.82", sgpnn: "0.865"}
  datasets:
    - ours: [restaurants-5, restaurants-10, restaurants-20]
      comparable: false  # the authors' files hold no pair to rank
      scale: "−1:1"
      hidden: "100"
      subgroups:
        food: {label: food quality, rate: "0.06", pnn: "0.814", sgpnn: "0.912"}
        service: {label: customer service, rate: "0.07", pnn: "0.898", sgpnn: "0.902"}
    - ours: [german]
      scale: "−20:20"
      hidden: "100"
      subgroups:
        "2005": {label: year 2005, rate: "0.05", pnn: "0.8125", sgpnn: "0.897"}
        "2009": {label: year 2007, rate: "0.06", pnn: "0.762", sgpnn: "0.821"}
    - ours: [emotions]
      scale: "−10:10"
      hidden: "100"
      subgroups:
        positive: {label: positive feeling, rate: "0.05", pnn: "0.616", sgpnn: "0.87"}
        negative: {label: negative feeling, rate: "0.05", pnn: "0.56", sgpnn: "0.82"}
    - ours: [sushi]
      scale: "−20:20"
      hidden: "100"
      subgroups:
        ranking-1: {label: unique user pref. 1, rate: "0.05", pnn: "0.741", sgpnn: "0.851"}
        ranking-2: {label: unique user pref. 2, rate: "0.05", sgpnn: "0.813"}
        ranking-3: {label: unique user pref. 3, rate: "0.05", sgpnn: "0.92"}
    - ours: [iris-wine]
      leaking: iris-wine-leaking
      scale: "−10:10"
      hidden: "200"
      subgroups:
        iris: {label: biology (iris), rate: "0.0007", pnn: "0.917", sgpnn: "0.933"}
        wine: {label: chemistry (wine), rate: "0.0007", pnn: "0.901", sgpnn: "0.804"}
    - ours: [iris-stock]
      leaking: iris-stock-leaking
      scale: "−10:10"
      hidden: "200"
      subgroups:
        iris: {label: biology (iris), rate: "0.0007", pnn: "0.917", sgpnn: "0.91"}
        stock: {label: trades (stock), rate: "0.0007", pnn: "0.834", sgpnn: "0.75"}
    - ours: [wine-stock]
      leaking: wine-stock-leaking
      scale: "−10:10"
      hidden: "200"
      subgroups:
        wine: {label: chemistry (wine), rate: "0.0007", pnn: "0.901", sgpnn: "0.911"}
        stock: {label: trades (stock), rate: "0.0007", pnn: "0.834", sgpnn: "0.732"}
    - ours: [iris-wine-stock]
      leaking: iris-wine-stock-leaking
      scale: "−10:10"
      hidden: "200"
      subgroups:
        iris: {label: biology (iris), rate: "0.0007", pnn: "0.917", sgpnn: "0.912"}
        wine: {label: chemistry (wine), rate: "0.0007", pnn: "0.901", sgpnn: "0.856"}
        stock: {label: trades (stock), rate: "0.0007", pnn: "0.834", sgpnn: "0.956"}

table5:
  datasets: [iris, wine, stock]
  conjoint: iris-wine-stock
  methods:
    clustering: {label: S. Clust., iris: "0.814", wine: "0.898", stock: "0.566", average: "0.6"}
    iblr: {label: DT, iris: "0.966", wine: "0.949", stock: "0.927", average: "0.848"}
    mlp-lr: {label: MLP-LR, iris: "0.925", wine: "0.931", stock: "0.745", average: "0.692"}
    lrf: {label: LRF, iris: "0.947", wine: "0.882", stock: "0.895", average: "0.730"}
    pnn: {label: PNN, iris: "0.917", wine: "0.901", stock: "0.834", average: "0.884"}
    sgpnn: {label: SGPNN, iris: "0.921", wine: "0.865", stock: "0.956", average: "0.914"}

# The points that the text quotes for Figure 3: epoch and rho.
figure3:
  stairstep: {30: "0.4975", 700: "0.8147"}
  sigmoid: {200: "0.3579", 1600: "0.7876"}
