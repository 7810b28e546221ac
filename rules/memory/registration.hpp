#pragma once

#include "model/call.hpp"

namespace explain {

// Whether a pointer that the driver doesn't know is surely useless to this call. It may be fine where the GPU
// reads pageable memory, and during stream capture: what is allocated then is unknown until the graph runs.
inline bool must_be_registered(const Call& call) {
  const Gpu* gpu = call.environment().gpu();
  const Description* handle = call.descriptor(P::handle);
  if (gpu == nullptr || gpu->reads_pageable_memory || (call.has(P::handle) && handle == nullptr))
    return false;
  const SavedCall* set_stream = handle != nullptr ? handle->setter(Fn::cudnnSetStream) : nullptr;
  return !call.environment().may_be_capturing(set_stream != nullptr ? set_stream->args().word(P::streamId)
                                                                    : call.word(P::stream));
}

}  // namespace explain
