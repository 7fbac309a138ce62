"""The stages of a build and their runner, the engines, deploy and the report."""
