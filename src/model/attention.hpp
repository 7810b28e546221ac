// Typed views of the descriptors of cuDNN's classic multi-head attention.
#pragma once

#include "model/descriptors.hpp"

namespace explain {

// A batch of sequences of vectors, each in one or more beams.
struct SeqData {
  int32_t type = 0;
  Dims dims;  // indexed by cudnnSeqDataAxis_t, whatever the order in memory
  Dims axes;  // outermost first
  Array lengths;

  static SeqData from_setter(const Args& setter);
  static std::optional<SeqData> of(const Description* description);

  int64_t steps() const { return dims[CUDNN_SEQDATA_TIME_DIM]; }
  int64_t batch() const { return dims[CUDNN_SEQDATA_BATCH_DIM]; }
  int64_t beams() const { return dims[CUDNN_SEQDATA_BEAM_DIM]; }
  int64_t vector_size() const { return dims[CUDNN_SEQDATA_VECT_DIM]; }
  std::string layout() const;  // "[batch, beam, time, vector]"
  std::string text() const;
};

// The length of one kind of vector, before and after its projection.
struct Projection {
  int64_t size = 0;
  int64_t projected_size = 0;  // 0 for none

  int64_t result() const { return projected_size > 0 ? projected_size : size; }
};

struct Attention {
  int32_t type = 0;
  int64_t heads = 0;
  Projection query, key, value, output;

  static Attention from_setter(const Args& setter);
  static std::optional<Attention> of(const Description* description);

  std::string text() const;
};

}  // namespace explain
