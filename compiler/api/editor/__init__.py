"""What an editor asks of a spec."""
