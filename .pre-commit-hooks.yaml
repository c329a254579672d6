- id: archscan
  name: archscan lint
  description: Lint the architecture of an agent harness.
  entry: archscan lint
  language: python
  # Most rules need the whole tree, and deleting a file can break another.
  pass_filenames: false
  always_run: true
