# Every key is described under Parameters in the manual (`make docs`). A misspelt key is an error.
# `volclass preset quick|default|paper` sets how much is trained. The demo trains less than any.
seed: 1

# Inputs. Each mapping holds named entries; an empty one, {}, switches that part off.
demo:
  synthetic:
    events: 240
    particles: 240

catalogues:
  demo-volcano:
    catalogue: data/demo/inputs/volcano/catalogue.csv
    stations: data/demo/inputs/volcano/stations.csv
    waveforms: data/demo/inputs/volcano/waveforms
    subset:
      centre: [-20.0, -150.0]
      radius_km: 9.5
      max_depth_km: 20
    window:
      before_s: 0.5
      length_s: 20
      band_hz: [1, 25]
      rate_hz: 50

downloads:
  events: {}
  stations: {}
  waveforms: {}

labelled_waveforms: {}

ash:
  demo-ash:
    path: data/demo/inputs/ash

datasets: {}

ratings:
  demo-study:
    path: data/demo/study/ratings.csv
    scale: [-1, 1]
    rates: demo-volcano

batches:
  count: 8
  size: 10

agreement:
  bootstrap_draws: 2000

soft_labels:
  method: weighted
  temperature: 0.3

split:
  folds: 5

linear:
  penalty: 30
  balance: 0.75

xgboost:
  trees: 200
  learning_rate: 0.05
  max_depth: 4
  min_child_weight: 1
  subsample: 0.8
  colsample_bytree: 0.5
  reg_alpha: 0
  reg_lambda: 1
  balance_classes: true

vit:
  backbone: facebook/dinov2-small
  size_px: 112
  epochs: auto
  batch_size: 16
  learning_rate: 0.00004

spectrogram:
  sets: []
  network:
    backbone: facebook/dinov2-small
    size_px: 224
    patches: 1
    head_penalty: 1
    epochs: 0
    augmentation: {exposure: 0, colour_cast: 0}

models: {}

comparison:
  sets: []
  algorithms: [decision_tree, nearest_neighbours, random_forest, gradient_boosting, xgboost]
  trials: 12
  folds: 5
  repeats: 30

label_trial:
  studies: []
  lone_raters: 3

publish:
  tolerance: 0.02
