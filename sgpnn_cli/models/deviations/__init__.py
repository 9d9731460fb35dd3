"""How each id deviates from what its features predict, and what its known answers say about its other ones."""
