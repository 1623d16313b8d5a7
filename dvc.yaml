# A stage's command names its function in volclass.pipeline.stages. Its first dependency is a note
# of the code and the settings that it uses, which `check` writes.
# A foreach over an empty mapping switches a part off.
stages:
  check:
    desc: Check params.yaml and fingerprint the installed code.
    cmd: volclass stage check
    always_changed: true
    outs:
      - .volclass/code: {cache: false}

  demo:
    foreach: ${demo}
    do:
      desc: Generate a synthetic volcano and synthetic ash.
      cmd: volclass stage demo ${key}
      deps:
        - .volclass/code/demo
      params:
        - seed
        - demo.${key}
      outs:
        - data/demo/inputs

  demo_ratings:
    foreach: ${demo}
    do:
      desc: Simulate raters answering the demo volcano's batches.
      cmd: volclass stage demo_ratings demo-volcano
      deps:
        - .volclass/code/demo_ratings
        - data/demo/inputs/volcano/truth.csv
        - data/sets/demo-volcano/batches
      params:
        - seed
      outs:
        - data/demo/study

  # Earthquakes

  download_events:
    foreach: ${downloads.events}
    do:
      desc: Query an FDSN event service.
      cmd: volclass stage download_events ${key}
      deps:
        - .volclass/code/sets/${key}/download_events
      params:
        - downloads.events.${key}
        - catalogues.${key}.subset
      outs:
        - data/sets/${key}/fdsn/events.csv

  download_stations:
    foreach: ${downloads.stations}
    do:
      desc: Query an FDSN station service.
      cmd: volclass stage download_stations ${key}
      deps:
        - .volclass/code/sets/${key}/download_stations
      params:
        - downloads.stations.${key}
        - catalogues.${key}.subset
      outs:
        - data/sets/${key}/fdsn/stations.csv

  download_waveforms:
    foreach: ${downloads.waveforms}
    do:
      desc: Fetch the windows that data/downloads lacks, and list its files.
      cmd: volclass stage download_waveforms ${key}
      deps:
        - .volclass/code/sets/${key}/download_waveforms
        - data/sets/${key}/catalogue
      params:
        - downloads.waveforms.${key}
        - catalogues.${key}.subset
      outs:
        - data/sets/${key}/fdsn/waveforms.csv

  catalogue:
    foreach: ${catalogues}
    do:
      desc: Validate the catalogue and keep the events at the volcano.
      cmd: volclass stage catalogue ${key}
      deps:
        - .volclass/code/sets/${key}/catalogue
        - expectations/catalogue.json
        - expectations/stations.json
        - ${item.catalogue}
        - ${item.stations}
      params:
        - catalogues.${key}.subset
      outs:
        - data/sets/${key}/catalogue
        - data/validation/sets/${key}

  windows:
    foreach: ${catalogues}
    do:
      desc: Cut and filter each event, and say why any was left out.
      cmd: volclass stage windows ${key}
      deps:
        - .volclass/code/sets/${key}/windows
        - data/sets/${key}/catalogue
        - ${item.waveforms}
      params:
        - catalogues.${key}.subset
      outs:
        # The stage replaces only the days that changed, so DVC need not hash the others again.
        - data/sets/${key}/windows: {persist: true}

  event_features:
    foreach: ${catalogues}
    do:
      desc: Measure the frequency index and the other features.
      cmd: volclass stage features ${key}
      deps:
        - .volclass/code/sets/${key}/features
        - data/sets/${key}/catalogue
        - data/sets/${key}/windows
      params:
        - catalogues.${key}.subset
      outs:
        - data/sets/${key}/features

  waveform_features:
    foreach: ${labelled_waveforms}
    do:
      desc: Validate labelled event files and measure their features.
      cmd: volclass stage features ${key}
      deps:
        - .volclass/code/sets/${key}/features
        - expectations/waveforms.json
        - ${item.path}
      outs:
        - data/sets/${key}/features
        - data/validation/sets/${key}

  event_batches:
    foreach: ${catalogues}
    do: &batches
      desc: Propose stratified batches for raters.
      cmd: volclass stage batches ${key}
      deps:
        - .volclass/code/batches
        - data/sets/${key}/features
      params:
        - seed
        - batches
      outs:
        - data/sets/${key}/batches

  # Ash

  ash_index:
    foreach: ${ash}
    do:
      desc: List and validate the images and their labels.
      cmd: volclass stage ash_index ${key}
      deps:
        - .volclass/code/sets/${key}/ash_index
        - expectations/ash.json
        - ${item.path}
      outs:
        - data/sets/${key}/index
        - data/validation/sets/${key}

  ash_features:
    foreach: ${ash}
    do:
      desc: Measure the 33 features of shape, texture and colour.
      cmd: volclass stage features ${key}
      deps:
        - .volclass/code/sets/${key}/features
        - data/sets/${key}/index
      outs:
        - data/sets/${key}/features

  ash_batches:
    foreach: ${ash}
    do: *batches

  # Other kinds of item

  dataset_features:
    foreach: ${datasets}
    do:
      desc: List the items and their labels, and measure their features.
      cmd: volclass stage features ${key}
      deps:
        - .volclass/code/sets/${key}/features
        - ${item.path}
      outs:
        - data/sets/${key}/features
        - data/validation/sets/${key}

  # Labels

  ratings:
    foreach: ${ratings}
    do:
      desc: Validate a study's ratings.
      cmd: volclass stage ratings ${key}
      deps:
        - .volclass/code/ratings
        - expectations/ratings.json
        - ${item.path}
      params:
        - ratings.${key}
      outs:
        - data/studies/${key}/ratings
        - data/validation/studies/${key}

  agreement:
    foreach: ${ratings}
    do:
      desc: ICC(2,1) and ICC(2,k), with confidence intervals.
      cmd: volclass stage agreement ${key}
      deps:
        - .volclass/code/agreement
        - data/studies/${key}/ratings
      params:
        - seed
        - agreement
      outs:
        - data/studies/${key}/agreement

  soft_labels:
    foreach: ${ratings}
    do:
      desc: Soft labels by both methods.
      cmd: volclass stage soft_labels ${key}
      deps:
        - .volclass/code/soft_labels
        - data/studies/${key}/ratings
      params:
        - seed
        - soft_labels
      outs:
        - data/labels/${item.rates}/${key}

  # Models

  validated:
    desc: Wait for every input to pass its suite. Each split, and so each model, depends on this.
    cmd: volclass stage validated
    deps:
      - data/validation
    outs:
      - .volclass/validated

  event_split:
    foreach: ${catalogues}
    do: &split
      desc: Join labels to items, and deal whole samples or periods into folds.
      cmd: volclass stage split ${key}
      deps:
        - .volclass/code/sets/${key}/split
        - .volclass/validated
        - data/sets/${key}/features
        - data/labels/${key}
      params:
        - seed
        - split
      outs:
        - data/sets/${key}/split

  waveform_split:
    foreach: ${labelled_waveforms}
    do: *split

  ash_split:
    foreach: ${ash}
    do: *split

  dataset_split:
    foreach: ${datasets}
    do: *split

  event_xgboost:
    foreach: ${catalogues}
    do: &xgboost
      desc: Cross-validate XGBoost on the features, and refit it on everything.
      cmd: volclass stage train ${key} xgboost
      deps:
        - .volclass/code/models/${key}/xgboost
        - data/sets/${key}/split
      params:
        - seed
        - xgboost
      outs:
        - models/${key}/xgboost

  waveform_xgboost:
    foreach: ${labelled_waveforms}
    do: *xgboost

  ash_xgboost:
    foreach: ${ash}
    do: *xgboost

  dataset_xgboost:
    foreach: ${datasets}
    do: *xgboost

  spectrogram:
    foreach: ${spectrogram.sets}
    do:
      desc: Train a pretrained network on spectrograms.
      cmd: volclass stage train ${item} spectrogram
      deps:
        - .volclass/code/models/${item}/spectrogram
        - data/sets/${item}/split
      params:
        - seed
        - spectrogram.network
      outs:
        - models/${item}/spectrogram

  vit:
    foreach: ${ash}
    do:
      desc: Train a pretrained vision transformer; if it is fine-tuned, a frozen one too.
      cmd: volclass stage train ${key} vit frozen
      deps:
        - .volclass/code/models/${key}/vit
        - data/sets/${key}/split
      params:
        - seed
        - vit
      outs:
        - models/${key}/vit
        - models/${key}/frozen

  event_average:
    foreach: ${catalogues}
    do: &average
      desc: Train the linear model, and average it with the others.
      cmd: volclass stage train ${key} linear average
      deps:
        - .volclass/code/models/${key}/linear
        - .volclass/code/models/${key}/average
        - data/sets/${key}/split
        - models/${key}/xgboost
        - models/${key}/spectrogram
      params:
        - seed
        - linear
      outs:
        - models/${key}/linear
        - models/${key}/average

  waveform_average:
    foreach: ${labelled_waveforms}
    do: *average

  ash_average:
    foreach: ${ash}
    do:
      desc: Train the linear model, and average it with the others.
      cmd: volclass stage train ${key} linear average
      deps:
        - .volclass/code/models/${key}/linear
        - .volclass/code/models/${key}/average
        - data/sets/${key}/split
        - models/${key}/xgboost
        - models/${key}/vit
      params:
        - seed
        - linear
      outs:
        - models/${key}/linear
        - models/${key}/average

  dataset_average:
    foreach: ${datasets}
    do:
      desc: Train the linear model, and average it with the others.
      cmd: volclass stage train ${key} linear average
      deps:
        - .volclass/code/models/${key}/linear
        - .volclass/code/models/${key}/average
        - data/sets/${key}/split
        - models/${key}/xgboost
      params:
        - seed
        - linear
      outs:
        - models/${key}/linear
        - models/${key}/average

  train:
    foreach: ${models}
    do:
      desc: Train one more model, of any family.
      cmd: volclass stage train ${item.set} ${key}
      deps:
        - .volclass/code/models/${item.set}/${key}
        - data/sets/${item.set}/split
      params:
        - seed
        - models.${key}
      outs:
        - models/${item.set}/${key}

  event_figures:
    foreach: ${catalogues}
    do: &figures
      desc: Draw each model's figures, and list the labels that the models doubt.
      cmd: volclass stage figures ${key}
      deps:
        - .volclass/code/sets/${key}/figures
        - data/sets/${key}/split
        - models/${key}
      outs:
        - data/sets/${key}/figures

  waveform_figures:
    foreach: ${labelled_waveforms}
    do: *figures

  ash_figures:
    foreach: ${ash}
    do: *figures

  dataset_figures:
    foreach: ${datasets}
    do: *figures

  comparison:
    foreach: ${comparison.sets}
    do:
      desc: Search and compare five algorithms, and repeat the split.
      cmd: volclass stage comparison ${item}
      deps:
        - .volclass/code/comparison
        - data/sets/${item}/split
      params:
        - seed
        - comparison.algorithms
        - comparison.trials
        - comparison.folds
        - comparison.repeats
      outs:
        - data/sets/${item}/comparison

  label_trial:
    foreach: ${label_trial.studies}
    do:
      desc: Compare training on soft labels, on the majority's and on one rater's.
      cmd: volclass stage label_trial ${item}
      deps:
        - .volclass/code/label_trial
        - data/studies/${item}/ratings
        # DVC cannot look up which data set the study rates.
        - data/sets
      params:
        - seed
        - ratings.${item}
        - soft_labels
        - split
        - xgboost
        - label_trial.lone_raters
      outs:
        - data/studies/${item}/label_trial

  # Results

  publish:
    desc: Log new models to MLflow, and promote the best if it holds up against the champion.
    cmd: volclass stage publish
    always_changed: true
    deps:
      - .volclass/code/publish
      - models
      - data/sets
    outs:
      - reports/champions.json: {cache: false}
      - reports/verdicts.json: {cache: false}

  classify:
    foreach: ${catalogues}
    do:
      desc: List every event, and classify them if the champion was trained for their window and band.
      cmd: volclass stage classify ${key}
      deps:
        - .volclass/code/sets/${key}/classify
        - reports/champions.json
        - ${item.catalogue}
        - data/sets/${key}/catalogue
        - data/sets/${key}/windows
        - data/sets/${key}/features
        - data/sets/${key}/split
      outs:
        - data/classified/${key}

  report:
    desc: Write the report, the briefings, the figures, and the metrics and plots that DVC shows.
    cmd: volclass stage report
    deps:
      - .volclass/code/report
      - reports/champions.json
      - reports/verdicts.json
      - data/sets
      - data/studies
      - data/labels
      - data/classified
      - models
    params:
      - catalogues
      - labelled_waveforms
      - ash
      - datasets
      - ratings
      - soft_labels
      - spectrogram.sets
      - models
      - comparison.sets
      - label_trial.studies
    outs:
      - reports/report.html
      - reports/briefings
      - reports/figures
      - reports/metrics.json
      - reports/plots

  summary:
    desc: Print the scores, the links and the next step.
    cmd: volclass stage summary
    always_changed: true
    deps:
      - reports/report.html

metrics:
  - reports/metrics.json

# Each folder has a table for each model, catalogue or study.
plots:
  - reports/plots/confusion_matrix: {template: confusion, x: predicted, y: label}
  - reports/plots/class_f1: {template: bar_horizontal, x: f1, y: class}
  - reports/plots/reliability: {template: linear, x: confidence, y: accuracy}
  - reports/plots/permutation_importance:
      {template: bar_horizontal_sorted, x: permutation_importance, y: feature}
  - reports/plots/event_counts: {template: simple, x: day, y: events}
  - reports/plots/agreement_by_class: {template: bar_horizontal, x: icc, y: class}
