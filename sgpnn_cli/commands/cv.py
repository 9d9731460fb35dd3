"""`sgpnn cv`"""

from sgpnn_cli.commands.experiment import experiment_command

cv = experiment_command(
    "cv",
    """Cross-validate methods, and show their scores and chosen parameters.

    SPEC is a YAML file or the name of a shipped spec, such as table4. Catalogue NAMEs and data FILEs need no spec:
    they run sgpnn-plus, and the spec that was used is saved. The same command resumes an interrupted run.
    """,
)
