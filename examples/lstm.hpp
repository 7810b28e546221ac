// The forward pass that both LSTM examples run.
#pragma once

#include <vector>

#include "example.hpp"

constexpr int steps = 10;
constexpr int batch = 4;
constexpr int input_size = 32;
constexpr int hidden_size = 64;
constexpr int layers = 2;
constexpr size_t half_bytes = 2;

inline void run_lstm(uint32_t flags, size_t output_bytes) {
  cudnnHandle_t handle = handle_or_skip();
  cudnnRNNDescriptor_t lstm = nullptr;
  check(cudnnCreateRNNDescriptor(&lstm));
  check(cudnnSetRNNDescriptor_v8(lstm, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_SINGLE_INP_BIAS,
                                 CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_HALF, CUDNN_DATA_HALF,
                                 CUDNN_TENSOR_OP_MATH, input_size, hidden_size, hidden_size, layers, nullptr,
                                 flags));

  const std::vector<int> lengths(batch, steps);
  const auto layout = CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
  cudnnRNNDataDescriptor_t input = nullptr;
  cudnnRNNDataDescriptor_t output = nullptr;
  check(cudnnCreateRNNDataDescriptor(&input));
  check(cudnnCreateRNNDataDescriptor(&output));
  check(cudnnSetRNNDataDescriptor(input, CUDNN_DATA_HALF, layout, steps, batch, input_size, lengths.data(),
                                  nullptr));
  check(cudnnSetRNNDataDescriptor(output, CUDNN_DATA_HALF, layout, steps, batch, hidden_size, lengths.data(),
                                  nullptr));
  cudnnTensorDescriptor_t state = new_tensor();
  check(cudnnSetTensor4dDescriptor(state, CUDNN_TENSOR_NCHW, CUDNN_DATA_HALF, layers, batch, hidden_size, 1));

  size_t weight_bytes = 0;
  size_t work_bytes = 0;
  size_t reserve_bytes = 0;
  check(cudnnGetRNNWeightSpaceSize(handle, lstm, &weight_bytes));
  check(cudnnGetRNNTempSpaceSizes(handle, lstm, CUDNN_FWD_MODE_TRAINING, input, &work_bytes, &reserve_bytes));
  auto* device_lengths = static_cast<int*>(device_memory(batch * sizeof(int)));
  cudaMemcpy(device_lengths, lengths.data(), batch * sizeof(int), cudaMemcpyHostToDevice);
  void* x = device_memory(half_bytes * steps * batch * input_size);
  void* y = device_memory(output_bytes);
  void* weights = device_memory(weight_bytes);
  void* work = device_memory(work_bytes);
  void* reserve = device_memory(reserve_bytes);
  check(cudnnRNNForward(handle, lstm, CUDNN_FWD_MODE_TRAINING, device_lengths, input, x, output, y, state,
                        nullptr, nullptr, state, nullptr, nullptr, weight_bytes, weights, work_bytes, work,
                        reserve_bytes, reserve));
}
