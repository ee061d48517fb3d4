"""The syntax, the formatter and the catalogue. It reads no user's file."""
