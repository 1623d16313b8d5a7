"""Picture files, of any layout, as 8-bit sRGB."""
