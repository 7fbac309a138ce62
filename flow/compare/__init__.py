"""`sonoflow compare`: one page that shows the user's scans beside each model's output, and measures them."""
