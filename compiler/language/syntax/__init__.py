"""Text to tree, and back. Nothing here touches a file."""
