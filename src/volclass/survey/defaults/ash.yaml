# What raters read. Restart `volclass survey serve` after an edit; see docs/survey.md.
title: What kind of ash particle is this?
introduction: |
  Petrologists often read the same grain differently. We want to measure that, and to teach it to a
  classifier. There is no answer key: your own judgement is what we need.
consent: |
  Taking part is voluntary, and you may stop at any time. We keep your scores, your comments and
  three answers about your background, for research and to train classifiers. They may be published
  without your name. We keep no name, email or network address, so please leave them out of your
  comments too. One cookie lets you come back to your answers.
thanks: |
  Your judgement will be set beside that of other experts who saw the same particles.
noun: particle

# Once a class has answers, its definition can be reworded but its name must stay.
classes:
  juvenile: Fresh magma. Glassy and glossy, with sharp edges and often vesicles.
  lithic: Older rock, broken up by the eruption. Dull and dense, often with worn edges.
  altered: Weathered or hydrothermally altered. Often white, yellow or red, and granular.
  free_crystal: One mineral grain, with flat faces or cleavage and little glass on it.

# Suggested roles; a rater may type another.
roles:
  - Petrologist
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
  picture: Picture
