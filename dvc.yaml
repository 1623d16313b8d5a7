# A stage's name is that of its module in volclass.pipeline.stages. Its first dependency is a
# fingerprint of the code that it imports. A foreach over an empty mapping switches a part off.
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

  catalogue:
    foreach: ${catalogues}
    do:
      desc: Validate the catalogue and keep the events at the volcano.
      cmd: volclass stage catalogue ${key}
      deps:
        - .volclass/code/catalogue
        - expectations/catalogue.json
        - ${item.catalogue}
      params:
        - catalogues.${key}.subset
      outs:
        - data/sets/${key}/catalogue

  windows:
    foreach: ${catalogues}
    do:
      desc: Cut and filter each event, and say why any was left out.
      cmd: volclass stage windows ${key}
      deps:
        - .volclass/code/windows
        - data/sets/${key}/catalogue
        - ${item.stations}
        - ${item.waveforms}
      params:
        - catalogues.${key}.window
      outs:
        - data/sets/${key}/windows

  event_features:
    foreach: ${catalogues}
    do:
      desc: Measure the frequency index and the other features.
      cmd: volclass stage event_features ${key}
      deps:
        - .volclass/code/event_features
        - data/sets/${key}/catalogue
        - data/sets/${key}/windows
      params:
        - catalogues.${key}.window
      outs:
        - data/sets/${key}/features

  waveform_features:
    foreach: ${labelled_waveforms}
    do:
      desc: Validate labelled event files and measure their features.
      cmd: volclass stage waveform_features ${key}
      deps:
        - .volclass/code/waveform_features
        - expectations/waveforms.json
        - ${item.path}
      params:
        - labelled_waveforms.${key}.window
      outs:
        - data/sets/${key}/features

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
        - .volclass/code/ash_index
        - expectations/ash.json
        - ${item.path}
      outs:
        - data/sets/${key}/index

  ash_features:
    foreach: ${ash}
    do:
      desc: Measure the 33 features of shape, texture and colour.
      cmd: volclass stage ash_features ${key}
      deps:
        - .volclass/code/ash_features
        - data/sets/${key}/index
      outs:
        - data/sets/${key}/features

  ash_batches:
    foreach: ${ash}
    do: *batches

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

  agreement:
    foreach: ${ratings}
    do:
      desc: ICC(2,1) and ICC(2,k), with limits.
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
