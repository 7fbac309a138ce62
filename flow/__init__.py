"""A build: its options, its stages, and the runner that skips or resumes them."""
