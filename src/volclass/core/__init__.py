"""What every part shares: errors, tables, per-item work and figures."""
