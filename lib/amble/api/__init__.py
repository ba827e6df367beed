"""The public functions on DataFrames, and beneath each the steps that the pipeline shares."""
