"""How each column is read: decided once from the training table, stored with the run, and replayed."""
