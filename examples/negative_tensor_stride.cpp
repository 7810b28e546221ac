// A negative stride meant to reverse the batch, with the pointer still at the start of the allocation.
#include "example.hpp"

int main(int argc, char** argv) {
  const int batch_stride = is_fixed(argc, argv) ? 405 : -405;  // with the data reversed in a copy

  cudnnHandle_t handle = handle_or_skip();
  cudnnTensorDescriptor_t images = new_tensor();
  check(cudnnSetTensor4dDescriptorEx(images, CUDNN_DATA_FLOAT, 5, 5, 9, 9, batch_stride, 81, 9, 1));
  cudnnTensorDescriptor_t statistics = new_tensor();
  check(cudnnDeriveBNTensorDescriptor(statistics, images, CUDNN_BATCHNORM_SPATIAL));

  const float one = 1;
  const float zero = 0;
  void* data = device_memory(sizeof(float) * 5 * 405);
  void* per_channel = device_memory(sizeof(float) * 5);
  check(cudnnBatchNormalizationForwardInference(handle, CUDNN_BATCHNORM_SPATIAL, &one, &zero, images, data,
                                                images, data, statistics, per_channel, per_channel,
                                                per_channel, per_channel, 1e-5));
  return finish_on_gpu();
}
