// `beta = 0` written for `*beta = 0`, in an in-place activation backward pass.
#include "example.hpp"

int main(int argc, char** argv) {
  cudnnHandle_t handle = handle_or_skip();
  cudnnActivationDescriptor_t relu = nullptr;
  check(cudnnCreateActivationDescriptor(&relu));
  check(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_NOT_PROPAGATE_NAN, 0));
  cudnnTensorDescriptor_t shape = new_tensor();
  check(cudnnSetTensor4dDescriptor(shape, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 5, 5, 9, 9));
  void* output = device_memory(sizeof(float) * 5 * 5 * 9 * 9);
  void* gradient = device_memory(sizeof(float) * 5 * 5 * 9 * 9);

  float factors[2] = {1, 1};
  float* alpha = &factors[0];
  float* beta = &factors[1];
  if (is_fixed(argc, argv)) {
    *beta = 0;
  } else {
    beta = 0;  // NOLINT(modernize-use-nullptr): the mistake
  }
  check(cudnnActivationBackward(handle, relu, alpha, shape, output, shape, gradient, shape, output, beta,
                                shape, gradient));
  return finish_on_gpu();
}
