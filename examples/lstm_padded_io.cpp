// An unpacked sequence layout, with an RNN descriptor that lacks CUDNN_RNN_PADDED_IO_ENABLED.
#include "lstm.hpp"

int main(int argc, char** argv) {
  const uint32_t flags = is_fixed(argc, argv) ? CUDNN_RNN_PADDED_IO_ENABLED : CUDNN_RNN_PADDED_IO_DISABLED;
  run_lstm(flags, half_bytes * steps * batch * hidden_size);
  return finish_on_gpu();
}
