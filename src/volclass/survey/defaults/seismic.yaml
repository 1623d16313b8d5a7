# What raters read. Restart `volclass survey serve` after an edit; see docs/survey.md.
title: What kind of earthquake is this?
introduction: |
  Experts often read the same volcanic earthquake differently. We want to measure that, and to
  teach it to a classifier. There is no answer key: your own judgement is what we need.
consent: |
  Taking part is voluntary, and you may stop at any time. We keep your scores, your comments and
  three answers about your background, for research and to train classifiers. They may be published
  without your name. We keep no name, email or network address, so please leave them out of your
  comments too. One cookie lets you come back to your answers.
thanks: |
  Your judgement will be set beside that of other experts who saw the same events.
noun: event

# Once a class has answers, its definition can be reworded but its name must stay.
classes:
  VT: Volcano-tectonic. Rock breaks. A sharp onset, often a clear S wave, and most energy above 5 Hz.
  HYB: Hybrid. A sharp, high-frequency onset that gives way to a low-frequency coda.
  LP: Long-period. Fluid resonates. An emergent onset, no clear S wave, and most energy from 1 to 5 Hz.
  OT: Other. Anything else, such as tremor, a rockfall, an explosion or noise.

# Added to the classes of detections, and left out of this file otherwise.
detected:
  tremor: Sustained shaking with no clear start, often in a narrow band.
  rockfall: A slow rise and fall over tens of seconds, at high frequencies, with no P or S wave.
  regional: An earthquake far from the volcano. S comes many seconds after P, and the coda is long.
  noise: No ground event, such as wind, traffic, a telemetry fault or a calibration pulse.
  OT: Other. Anything else, such as an explosion.

# Suggested roles; a rater may type another.
roles:
  - Volcano seismologist
  - Seismologist
  - Volcanologist
  - Observatory analyst
  - Student
regions:
  - Africa and the Middle East
  - Antarctica
  - Central America and the Caribbean
  - East Asia and Kamchatka
  - Europe and the Atlantic
  - North America and Hawaii
  - South America
  - Southeast Asia
  - Southwest Pacific

# Each is rated for its usefulness, and exported as usefulness_<key>.
plots:
  trace: Trace
  onset: Onset zoom
  spectrogram: Spectrogram
  spectrum: Spectrum
