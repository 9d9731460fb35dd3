"""What only the files of earlier releases need. Nothing imports this folder but the code that opens a model."""
