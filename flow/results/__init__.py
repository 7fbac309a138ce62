"""The typed results that the stages save in a build folder, and that the report is made from."""
