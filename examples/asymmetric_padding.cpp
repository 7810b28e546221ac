// A transposed convolution padded (3, 1), whose framework passes 3 for both sides.
#include "example.hpp"

int main(int argc, char** argv) {
  const int pad = is_fixed(argc, argv) ? 0 : 3;
  const int height = is_fixed(argc, argv) ? 45 : 41;  // crop 3 and 1 rows afterwards

  cudnnHandle_t handle = handle_or_skip();
  cudnnFilterDescriptor_t weights = nullptr;
  check(cudnnCreateFilterDescriptor(&weights));
  check(cudnnSetFilter4dDescriptor(weights, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 13, 5, 7, 1));
  cudnnConvolutionDescriptor_t conv = nullptr;
  check(cudnnCreateConvolutionDescriptor(&conv));
  check(cudnnSetConvolution2dDescriptor(conv, pad, 0, 2, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  cudnnTensorDescriptor_t input = new_tensor();
  check(cudnnSetTensor4dDescriptor(input, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 13, 20, 1));
  cudnnTensorDescriptor_t output = new_tensor();
  check(cudnnSetTensor4dDescriptor(output, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 5, height, 1));

  const float one = 1;
  const float zero = 0;
  const size_t plenty = 1 << 22;
  void* w = device_memory(plenty);
  void* x = device_memory(plenty);
  void* y = device_memory(plenty);
  void* workspace = device_memory(plenty);
  check(cudnnConvolutionBackwardData(handle, &one, weights, w, input, x, conv,
                                     CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, workspace, plenty, &zero, output, y));
  return finish_on_gpu();
}
