"""`sgpnn compare`"""

from sgpnn_cli.commands.experiment import experiment_command

compare = experiment_command(
    "compare",
    """Compare methods on the same splits, side by side, with mean ranks and significance tests.

    SPEC is a YAML file or the name of a shipped spec, such as table5. Catalogue NAMEs and data FILEs need no spec:
    they run sgpnn-plus, PNN or SGPNN, NCLOR and baselines, and the spec is saved. The same command resumes an
    interrupted run.
    """,
)
