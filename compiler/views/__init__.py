"""What people read: diagnostics, summaries, progress and results."""
