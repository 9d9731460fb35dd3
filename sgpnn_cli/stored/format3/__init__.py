"""Migrations of model files of format 3."""
