"""From primitives to loops, and from loops to each thread's share."""
