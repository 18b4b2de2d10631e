site_name: validity
exclude_docs: |
  /__init__.py
  /__pycache__/
  /scripts/
theme:
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - { name: math, class: math, format: !!python/name:docs.scripts.reference_pages.mathml "" }
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: { show_root_heading: true, show_source: false, show_bases: false, heading_level: 3, separate_signature: true, merge_init_into_class: true, inherited_members: [table, cautions, settings, versions, source, call], show_if_no_docstring: true, filters: ["!^_", "!^kind$"] }
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Tutorial: index.md
  - The default test: default-test.md
  - Guide:
      - verdicts.md
      - study-data.md
      - methods.md
      - bayes.md
      - latent.md
      - studies.md
      - audit.md
      - scenarios.md
      - papers.md
      - plans.md
      - extensions.md
  - Case studies:
      - LSAC: case-studies/lsac.md
      - COMPAS: case-studies/compas.md
      - Health: case-studies/health.md
      - Four tests compared: case-studies/methods-paper.md
  - Reference:
      - error-rates.md
      - benchmarks.md
      - formats.md
      - limits.md
      - api.md
      - references.md
      - changelog.md
      - contributing.md
