// What NVIDIA's DLLs export but no header declares, and whether cuDNN 7, 8 and 9 have it.
CUDNN_UNDECLARED(cudnnGetBackdoor, 1, 1, 1)
CUDNN_UNDECLARED(cudnnGetRNNDropoutLocationsInternal, 0, 1, 1)
CUDNN_UNDECLARED(cudnnSetBackdoor, 1, 1, 1)
CUDNN_UNDECLARED(cudnnSetBackdoorEx, 1, 1, 1)
