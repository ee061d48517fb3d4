"""`mlp init`: a first spec for a table."""
