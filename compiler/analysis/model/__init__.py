"""Program and the data's facts to plan: features, tasks, shapes and metrics."""
