channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.9
  - horovod=0.28.1
  - pytorch=2.1.*=cpu*
  - mpich
  - numpy<2
  - setuptools
