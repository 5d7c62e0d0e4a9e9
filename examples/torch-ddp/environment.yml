channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.*=cpu_generic*
  - numpy
