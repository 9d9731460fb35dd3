"""A generated scenario in ASlib's format."""

DESCRIPTION = """scenario_id: tiny
performance_measures: [runtime]
maximize: [false]
performance_type: [runtime]
algorithm_cutoff_time: 100
"""
RUNS = """@RELATION runs
@ATTRIBUTE instance_id STRING
@ATTRIBUTE repetition NUMERIC
@ATTRIBUTE algorithm STRING
@ATTRIBUTE runtime NUMERIC
@ATTRIBUTE runstatus {ok, timeout, memout, not_applicable, crash, other}
@DATA
01,1,quick,2,ok
01,2,quick,4,ok
01,1,slow,100,timeout
'a, b',1,quick,?,crash
'a, b',1,slow,50,ok
% a comment
1,1,slow,7,ok
"""
FEATURES = """@RELATION features
@ATTRIBUTE instance_id STRING
@ATTRIBUTE repetition NUMERIC
@ATTRIBUTE size NUMERIC
@ATTRIBUTE kind {x, y}
@DATA
'a, b',1,?,y
01,1,10,x
01,2,20,x
"""
FOLDS = """@RELATION cv
@ATTRIBUTE instance_id STRING
@ATTRIBUTE repetition NUMERIC
@ATTRIBUTE fold NUMERIC
@DATA
01,2,1
01,1,2
1,1,2
'a, b',1,1
"""


def write_scenario(folder, description=DESCRIPTION, runs=RUNS, features=FEATURES, folds=FOLDS):
    folder.mkdir(exist_ok=True)
    texts = {
        "description.txt": description,
        "algorithm_runs.arff": runs,
        "feature_values.arff": features,
        "cv.arff": folds,
    }
    for name, text in texts.items():
        if text is not None:
            (folder / name).write_bytes(text.encode())
    return folder
