"""What trains a plan, and what writes its model."""
