# Every key is described in docs/parameters.md. A misspelt key is an error.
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

labelled_waveforms: {}

ash:
  demo-ash:
    path: data/demo/inputs/ash

ratings:
  demo-study:
    path: data/demo/study/ratings.csv
    scale: [-1, 1]
    rates: demo-volcano

# Methods.
batches:
  count: 8
  size: 10

agreement:
  bootstrap_draws: 2000

soft_labels:
  method: centred
  temperature: 0.3

split:
  folds: 5

xgboost:
  trees: 300

vit:
  size_px: 224

publish:
  tolerance: 0.02
