// Reads the attributes of backend (graph API) descriptors.
#pragma once

#include "model/descriptors.hpp"

namespace explain {

// A view of one backend descriptor. A view of nothing has no attributes, so paths can be followed without
// checks.
class Backend {
 public:
  explicit Backend(const Description* description = nullptr) : description_(description) {}

  explicit operator bool() const { return description_ != nullptr; }
  const Description* description() const { return description_; }
  int32_t type() const { return description_ != nullptr ? description_->subtype() : -1; }
  // False where cuDNN filled it: then an attribute that we lack is unknown, not missing.
  bool is_fully_known() const { return description_ != nullptr && !description_->is_filled(); }

  bool has(int64_t attribute) const { return setter(attribute) != nullptr; }
  bool holds_children(int64_t attribute) const;
  const SavedCall* setter(int64_t attribute) const;
  Array values(int64_t attribute) const;
  Dims dims(int64_t attribute) const { return values(attribute).dims(); }
  std::optional<int64_t> integer(int64_t attribute) const;
  std::optional<double> real(int64_t attribute) const;
  // As it was when the attribute was set; nothing where it was null or unknown to us.
  Backend child(int64_t attribute, int64_t element = 0) const;

 private:
  const Description* description_;
};

struct GraphTensor : Tensor {
  std::optional<int64_t> uid;
  int64_t alignment = 0;
  int64_t vector_count = 1;
  bool is_virtual = false;
  bool is_by_value = false;
  bool is_ragged = false;
  Site set_at = nullptr;  // of its dimensions

  // None unless it is a tensor descriptor whose dimensions we know.
  static std::optional<GraphTensor> of(Backend descriptor);
};

}  // namespace explain
