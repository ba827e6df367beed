"""An output folder: its manifests, the commit that changes them, and the copies of its tables."""
