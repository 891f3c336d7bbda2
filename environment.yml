# conda env create -f environment.yml && conda activate warpbook
#
# With no GPU, write `-e .[nvrtc12,test]` below and save the download of CuPy and NVIDIA's libraries.
# For CUDA 13, write cuda13 in both lines.
name: warpbook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - -c locks/cuda12.txt
      - -e .[cuda12,test]
