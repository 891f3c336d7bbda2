"""The rivals of our kernels: cuBLAS, cuDNN, cuSPARSE and PyTorch."""
