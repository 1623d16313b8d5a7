"""Events, RSAM, tremor and repeating families, from continuous waveforms alone."""
