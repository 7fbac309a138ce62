"""A user's folders: their pairs and patients, the split, registration, and which way to learn."""
