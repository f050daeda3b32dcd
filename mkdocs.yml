# The manual as a site. `make docs` builds it with Zensical.
site_name: groupcap
site_description: From a folder of videos to a published group-captioning benchmark

theme:
  font: false  # Otherwise they come from Google.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site.css]
plugins: [search]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.snippets:
      check_paths: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

nav:
  - Home: index.md
  - tutorial.md
  - Data:
      - guides/importing.md
      - guides/groups.md
      - guides/mining.md
      - guides/labelling.md
      - guides/languages.md
      - guides/deleting.md
  - Annotation:
      - guides/campaigns.md
      - guides/quality.md
      - guides/paying.md
  - Quality:
      - guides/review.md
      - guides/verification.md
  - Release:
      - guides/releases.md
      - guides/publishing.md
      - guides/report.md
  - Models:
      - guides/training.md
      - guides/prompted-models.md
      - guides/evaluating.md
      - guides/reproducing.md
  - Running a server:
      - guides/server.md
      - guides/lab.md
      - guides/operations.md
  - Programming:
      - guides/api.md
      - guides/python.md
      - extending.md
      - development.md
  - In depth:
      - topics/file-formats.md
      - topics/release-format.md
      - topics/video.md
      - topics/workers.md
      - topics/scores.md
      - topics/metrics.md
      - topics/methods.md
      - results.md
  - Reference:
      - glossary.md
      - Commands: reference/commands.md
      - Options: reference/options.md
      - reference/settings.md
      - Models: reference/models.md
      - Metrics: reference/metrics.md
      - REST API: reference/rest-api.md
      - Python names: reference/python.md
      - Changelog: changelog.md
