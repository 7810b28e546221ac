// A convolution stride of -1, meant as "the whole axis".
#include "example.hpp"

int main(int argc, char** argv) {
  const int width_stride = is_fixed(argc, argv) ? 1 : -1;  // with a filter as wide as the input

  cudnnConvolutionDescriptor_t conv = nullptr;
  check(cudnnCreateConvolutionDescriptor(&conv));
  check(cudnnSetConvolution2dDescriptor(conv, 0, 0, 1, width_stride, 1, 1, CUDNN_CROSS_CORRELATION,
                                        CUDNN_DATA_FLOAT));
  check(cudnnDestroyConvolutionDescriptor(conv));
}
