"""The clips that FFmpeg reads and writes."""
