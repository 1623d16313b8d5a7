"""Catalogues, stations, event windows, spectra and features."""
