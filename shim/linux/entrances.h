/* The ways into a wrapper. Shared by the assembly stubs and the C++ behind them. */
/* clang-format off */
#pragma once

/* cuDNN's symbol versions, which are the names of its files: (number, major release, name).
   Nearly all calls take the first, whose symbols are the wrappers themselves. */
#define CUDNN_EXPLAIN_VERSION_NODES(NODE) \
  NODE(0, 9, libcudnn.so.9)               \
  NODE(1, 9, libcudnn_graph.so.9)         \
  NODE(2, 9, libcudnn_ops.so.9)           \
  NODE(3, 9, libcudnn_cnn.so.9)           \
  NODE(4, 9, libcudnn_adv.so.9)           \
  NODE(5, 9, libcudnn_ext.so.9)           \
  NODE(6, 8, libcudnn.so.8)               \
  NODE(7, 8, libcudnn_ops_infer.so.8)     \
  NODE(8, 8, libcudnn_ops_train.so.8)     \
  NODE(9, 8, libcudnn_cnn_infer.so.8)     \
  NODE(10, 8, libcudnn_cnn_train.so.8)    \
  NODE(11, 8, libcudnn_adv_infer.so.8)    \
  NODE(12, 8, libcudnn_adv_train.so.8)    \
  NODE(13, 7, libcudnn.so.7)
#define CUDNN_EXPLAIN_NODE_COUNT 14

/* The entrances after the version nodes are handed out by dlsym, one for each file of cuDNN. */
#define CUDNN_EXPLAIN_SLOT_COUNT 24
#define CUDNN_EXPLAIN_STUB_BYTES 32
