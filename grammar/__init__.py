"""The definition of the language: its grammar, its catalogue and the schema of a plan."""
