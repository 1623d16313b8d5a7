site_name: volclass
site_description: Classify volcanic earthquakes and ash, and say how sure that is.
strict: true
site_dir: dist/site
use_directory_urls: false # So that index.html opens from the disk.
exclude_docs: "*.py*"
hooks: [docs/reference/generate.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # It would come from another site. Pygments colours the code.
  navigation_depth: 3
  prev_next_buttons_location: bottom
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: friendly}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            members_order: source
            separate_signature: true
            show_root_heading: true
            filters: ["!^_"]
            show_bases: false
            show_labels: false
            show_signature_annotations: true
            show_overloads: false
            show_source: false

nav:
  - index.md
  - Guides:
      - Earthquakes: guide-earthquakes.md
      - Ash: guide-ash.md
      - python.md
  - Earthquakes: [detection.md, briefing.md, catalogues.md, waveforms.md, downloads.md, earthquake-features.md]
  - Ash: [counting.md, ash.md, pictures.md, componentry.md]
  - Labels: [survey.md, labels.md]
  - Models: [models.md, serving.md, experiments.md]
  - Projects: [pipeline.md, report.md, operations.md]
  - Evidence: [accuracy.md, performance.md, limits.md, methods.md]
  - Reference:
      - reference/commands.md
      - reference/parameters.md
      - reference/seismic.md
      - reference/ash.md
      - reference/labels.md
      - reference/models.md
      - reference/project.md
      - glossary.md
  - Development: [architecture.md, extending.md]
