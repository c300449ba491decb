"""What the steps are built from: spans, scans, tables and Arrow's layouts. It knows no rule."""
