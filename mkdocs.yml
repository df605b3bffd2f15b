site_name: repbias
site_description: Find and fix representation bias in images, text, word embeddings and graphs
site_dir: build/site
use_directory_urls: false  # so that the pages open from the disk too
exclude_docs: /scripts/
hooks: [docs/scripts/mkdocs_hooks.py]

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another host
  navigation_depth: 3
extra_css: [site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      enable_inventory: false  # it would publish the private module paths
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/scripts/griffe_extension.py]
            preload_modules: [rbcore, rbtable]
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              warn_missing_types: false
              warn_unknown_params: false  # one entry may describe several, and tests/docs checks that each has one
            docstring_section_style: list
            filters: ["!^_"]
            line_length: 88
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/images.md
      - tutorials/corpus.md
      - tutorials/word-vectors.md
      - tutorials/node-embeddings.md
  - How-to:
      - methods.md
      - Images:
          - images.md
          - image-shortcuts.md
          - image-search.md
          - image-context.md
          - image-fixes.md
      - Text:
          - text.md
          - embeddings.md
          - encoders.md
          - models.md
      - Graphs:
          - graphs.md
          - graph-tasks.md
      - Any data:
          - tables.md
          - closing-gaps.md
          - scaling.md
          - responsible-use.md
  - Findings:
      - Images: findings/images.md
      - Text: findings/text.md
      - Graphs: findings/graphs.md
      - Tables: findings/tables.md
  - Reference:
      - api/commands.md
      - Python:
          - api/rbvision.md
          - api/rbtext.md
          - api/rbgraph.md
          - api/rbtable.md
          - api/shared.md
      - reports.md
      - upgrading.md
      - benchmarks.md
      - architecture.md
