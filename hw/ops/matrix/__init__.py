"""The units that multiply by weights: FINN's MVAU, the systolic unit and the depthwise one."""
