// A typed view of an RNN descriptor, whichever generation of setters gave it its values.
#pragma once

#include "model/descriptors.hpp"

namespace explain {

struct Network {
  int32_t algorithm = CUDNN_RNN_ALGO_STANDARD;
  int32_t cell = CUDNN_LSTM;
  int32_t bias = CUDNN_RNN_DOUBLE_BIAS;
  int32_t precision = CUDNN_DATA_FLOAT;
  // The setters before cudnnSetRNNDescriptor_v8 leave these two to the input's descriptor.
  std::optional<int32_t> type;
  std::optional<int64_t> input_size;
  int64_t hidden_size = 0;
  int64_t projected_size = 0;  // the hidden size, where there is no projection
  int64_t layers = 0;
  int64_t directions = 1;
  bool skips_input = false;
  bool takes_padding = false;

  static Network from_setter(const Args& setter);
  static std::optional<Network> of(const Description* description);

  bool is_persistent() const {
    return algorithm >= CUDNN_RNN_ALGO_PERSIST_STATIC && algorithm <= CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H;
  }
  bool is_projected() const { return projected_size != hidden_size; }
  int64_t gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
  int64_t pseudo_layers() const { return multiply(layers, directions); }  // a direction of a layer each
  int64_t output_size() const { return multiply(directions, projected_size); }
  int64_t weight_count(int64_t inputs) const;  // with the biases

  std::string cell_name() const;  // "LSTM", "tanh RNN"
  std::string algorithm_name() const { return enumerator_name(Enum::RNNAlgo, algorithm); }
  std::string text() const;
};

}  // namespace explain
