// A tensor of 2^31 elements, one more than cuDNN can index.
#include "example.hpp"

int main(int argc, char** argv) {
  const int batch = is_fixed(argc, argv) ? 1023 : 1024;

  cudnnTensorDescriptor_t features = new_tensor();
  check(cudnnSetTensor4dDescriptor(features, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, 128, 128, 128));
  check(cudnnDestroyTensorDescriptor(features));
}
