"""Diagnosis of folders, and what users do with the results."""
