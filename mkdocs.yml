site_name: ycbb
site_description: Score, build and host the YouCook2-BoundingBox video grounding benchmark
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
extra_css: [site.css]
plugins: [search]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Tutorials: [tutorials/score.md, tutorials/chat-model.md, tutorials/annotate.md]
  - Guides for researchers:
      [data.md, predictions.md, scoring.md, failures.md, chat-models.md, drawing.md, tracking.md,
       baselines.md, own-models.md]
  - Guides for builders and hosts:
      [campaigns.md, tools.md, quality.md, review.md, statistics.md, publishing.md, leaderboard.md]
  - Reference: [glossary.md, commands.md, python.md, results.md, formats.md, protocols.md, benchmarks.md,
       changelog.md]
  - Explanation: [intervals.md, verdicts.md, merging.md, architecture.md]
