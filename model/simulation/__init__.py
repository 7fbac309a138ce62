"""Made-up ultrasound: media seen through beams, what scanners draw over them, and fitting a probe."""
