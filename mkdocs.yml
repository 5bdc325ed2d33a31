site_name: jaeda
site_description: Evaluation metrics for machine learning, exact, fast, and with error bars.
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Install: install.md
  - Using it:
      - Python: python.md
      - Command line: command-line.md
      - Tables: tables.md
      - Intervals and comparisons: inference.md
      - Reports and exports: reports.md
      - Large data: scale.md
      - Training loops: pipelines.md
  - Fields:
      - Classification: classification.md
      - Regression: regression.md
      - Clicks: clicks.md
      - Translation: translation.md
      - Summarization: summarization.md
      - Speech: speech.md
      - Entities: entities.md
      - Question answering: qa.md
      - Language models: language-model.md
      - Detection: detection.md
      - Segmentation: segmentation.md
      - Image quality: image.md
      - Retrieval: retrieval.md
      - Recommendation: recommendation.md
      - Ratings: ratings.md
      - Recommender experiments: experiments.md
  - Look-up:
      - Metric reference: metrics.md
      - Coming from other tools: other-tools.md
      - Benchmarks: benchmarks.md
