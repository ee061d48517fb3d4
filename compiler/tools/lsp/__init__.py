"""The editor server, `mlp lsp`."""
