"""RTL that several operators share."""
