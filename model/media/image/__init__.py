"""The images and animations that Pillow reads and writes."""
