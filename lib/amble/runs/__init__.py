"""Running a pipeline's stages: resuming, early refusals, checks and publishing."""
