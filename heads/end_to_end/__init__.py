"""Training a backbone and a head together: `featbank tune`'s loop, with the head as objective."""
