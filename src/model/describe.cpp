#include "model/describe.hpp"

#include <algorithm>

#include "model/descriptors.hpp"
#include "model/text.hpp"

namespace explain {
namespace {

std::string describe_address(Word address) { return address == 0 ? "null" : text("{:#x}", address); }

std::string describe_element(const Args& call, const Param& param, const Array& array, int64_t i) {
  const int64_t type = param.role == Role::attribute_values ? call.integer(P::attributeType) : -1;
  if (param.role == Role::object_array || type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_VOID_PTR ||
      type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    return describe_address(static_cast<Word>(array[i]));
  }
  if (type == CUDNN_TYPE_FLOAT || type == CUDNN_TYPE_DOUBLE) return text("{:g}", array.real(i));
  if (array.denominator(i) != 1) return text("{}/{}", array[i], array.denominator(i));
  return enumerator_name(type == CUDNN_TYPE_DATA_TYPE ? Enum::DataType : param.enumeration, array[i]);
}

std::string describe_array(const Args& call, const Param& param, const Array& array) {
  constexpr int64_t most_shown = 12;
  std::vector<std::string> items;
  for (int64_t i = 0; i < std::min(array.size(), most_shown); ++i) {
    items.push_back(describe_element(call, param, array, i));
  }
  if (array.size() > most_shown) items.push_back(text("... {} in all", array.size()));
  return "[" + join(items) + "]";
}

// A setter's values, without the pointers that say nothing to a reader.
std::string describe_values(const Args& setter) {
  if (setter.is(Fn::cudnnBackendSetAttribute)) {
    return text("{} {}", setter.enumerator(P::attributeName),
                describe_argument(setter, setter.function().index(P::arrayOfElements)));
  }
  std::vector<std::string> values;
  const auto params = setter.function().params();
  for (int i = 0; i < static_cast<int>(params.size()); ++i) {
    if (params[i].role == Role::enumerator) {
      values.push_back(describe_argument(setter, i));
    } else if (params[i].role == Role::number || params[i].role == Role::host_array) {
      values.push_back(text("{} {}", params[i].name(), describe_argument(setter, i)));
    }
  }
  return join(values);
}

}  // namespace

std::string describe_argument(const Args& call, int index) {
  const Param& param = call.function().params()[index];
  const Word word = call.word_at(index);
  switch (param.storage) {
    case Storage::pointer: {
      const Array array = param.limit > 0 ? call.array_at(index) : Array();
      return array.empty() ? describe_address(word) : describe_array(call, param, array);
    }
    case Storage::f32:
    case Storage::f64:
      return text("{:g}", std::bit_cast<double>(word));
    case Storage::u64:
      return std::to_string(word);
    default:
      return enumerator_name(param.enumeration, static_cast<int64_t>(word));
  }
}

std::string describe_arguments(const Args& call) {
  std::vector<std::string> items;
  for (int i = 0; i < call.function().param_count; ++i) {
    items.push_back(text("{}={}", call.function().params()[i].name(), describe_argument(call, i)));
  }
  return join(items);
}

std::string describe(const Description& description) {
  if (const auto tensor = Tensor::of(&description)) return tensor->text();
  if (const auto conv = Convolution::of(&description)) return conv->text();
  if (const auto data = RnnData::of(&description)) return data->text();
  if (description.kind() == Kind::handle) return describe_address(description.address());

  const SavedCall* failed = description.failed_setter();
  if (failed != nullptr && description.kind() != Kind::backend) {
    return text("rejected: {}", describe_values(failed->args()));
  }
  std::vector<std::string> parts;
  if (description.kind() == Kind::backend) {
    parts.push_back(enumerator_name(Enum::BackendDescriptorType, description.subtype()));
  }
  for (const SavedCall& call : description.calls()) {
    std::string values = describe_values(call.args());
    if (call.status().ok() && !values.empty()) parts.push_back(std::move(values));
  }
  if (!parts.empty()) return join(parts);
  return description.is_filled() ? text("filled by {}", function(description.filled_by()).name) : "never set";
}

}  // namespace explain
