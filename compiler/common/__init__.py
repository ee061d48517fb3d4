"""What every stage uses: diagnostics, files, limits, the machine, progress, signals and wording."""
