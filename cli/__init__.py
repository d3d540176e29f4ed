"""The `featbank` and `heads` commands: parsing and printing only."""
