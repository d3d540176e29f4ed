"""Features to and from other toolkits."""
