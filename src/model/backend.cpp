#include "model/backend.hpp"

namespace explain {

const SavedCall* Backend::setter(int64_t attribute) const {
  return description_ != nullptr ? description_->attribute(attribute) : nullptr;
}

bool Backend::holds_children(int64_t attribute) const {
  const SavedCall* call = setter(attribute);
  return call != nullptr && call->args().integer(P::attributeType) == CUDNN_TYPE_BACKEND_DESCRIPTOR;
}

Array Backend::values(int64_t attribute) const {
  const SavedCall* call = setter(attribute);
  return call != nullptr ? call->args().array(P::arrayOfElements) : Array();
}

std::optional<int64_t> Backend::integer(int64_t attribute) const {
  const Array array = values(attribute);
  return array.empty() ? std::nullopt : std::optional(array[0]);
}

std::optional<double> Backend::real(int64_t attribute) const {
  const Array array = values(attribute);
  return array.empty() ? std::nullopt : std::optional(array.real(0));
}

Backend Backend::child(int64_t attribute, int64_t element) const {
  const SavedCall* call = setter(attribute);
  return Backend(call != nullptr ? call->child(P::arrayOfElements, element) : nullptr);
}

std::optional<GraphTensor> GraphTensor::of(Backend descriptor) {
  const SavedCall* dimensions = descriptor.setter(CUDNN_ATTR_TENSOR_DIMENSIONS);
  if (descriptor.type() != CUDNN_BACKEND_TENSOR_DESCRIPTOR || dimensions == nullptr) return std::nullopt;
  GraphTensor tensor;
  tensor.type =
      static_cast<int32_t>(descriptor.integer(CUDNN_ATTR_TENSOR_DATA_TYPE).value_or(CUDNN_DATA_FLOAT));
  tensor.dims = descriptor.dims(CUDNN_ATTR_TENSOR_DIMENSIONS);
  tensor.strides = descriptor.dims(CUDNN_ATTR_TENSOR_STRIDES);
  tensor.uid = descriptor.integer(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  tensor.alignment = descriptor.integer(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT).value_or(0);
  tensor.vector_count = descriptor.integer(CUDNN_ATTR_TENSOR_VECTOR_COUNT).value_or(1);
  tensor.is_virtual = descriptor.integer(CUDNN_ATTR_TENSOR_IS_VIRTUAL).value_or(0) != 0;
  tensor.is_by_value = descriptor.integer(CUDNN_ATTR_TENSOR_IS_BY_VALUE).value_or(0) != 0;
  tensor.is_ragged = descriptor.has(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC);
  tensor.set_at = dimensions->site();
  return tensor;
}

}  // namespace explain
