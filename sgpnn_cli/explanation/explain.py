"""The former place of `explain`."""

from sgpnn_cli.explaining import explain

__all__ = ["explain"]
