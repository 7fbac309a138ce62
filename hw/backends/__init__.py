"""What is made from the RTL: resource counts, a timing estimate, and the projects for Vivado."""
