#include "model/args.hpp"

#include <algorithm>
#include <cstring>

namespace explain {
namespace {

template <class T>
T load(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

size_t labelled_value_size(const Args& call) {
  const Enumerator* known =
      find_enumerator(call.param(P::paramLabel)->enumeration, call.integer(P::paramLabel));
  const std::string_view label = known != nullptr ? known->name : "";
  if (label.starts_with("CUDNN_SCALAR_")) return sizeof(int64_t);
  return label.starts_with("CUDNN_PARAM_") && !label.ends_with("DESC") ? sizeof(int32_t) : 0;
}

size_t element_size_of(const Args& call, const Param& param) {
  if (param.role == Role::host_array) return sizeof(int32_t);
  if (param.role == Role::attribute_values) return attribute_element_size(call.integer(P::attributeType));
  return param.role == Role::labelled_value ? labelled_value_size(call) : sizeof(void*);
}

}  // namespace

int64_t Array::operator[](int64_t index) const {
  if (index < 0 || index >= size_) return 0;
  const char* element = data_ + static_cast<size_t>(index) * element_size_;
  if (element_size_ == 1) return load<uint8_t>(element);
  if (element_size_ == 4) return unsigned_ ? int64_t{load<uint32_t>(element)} : load<int32_t>(element);
  return load<int64_t>(element);
}

double Array::real(int64_t index) const {
  if (index < 0 || index >= size_ || element_size_ < 4) return 0;
  const char* element = data_ + static_cast<size_t>(index) * element_size_;
  return element_size_ == 4 ? load<float>(element) : load<double>(element);
}

int64_t Array::denominator(int64_t index) const {
  return index >= 0 && index < size_ && element_size_ == 16 ? load<int64_t>(data_ + index * 16 + 8) : 1;
}

Dims Array::dims() const {
  Dims result;
  for (int64_t i = 0; i < std::min<int64_t>(size_, Dims::capacity); ++i) result.push_back((*this)[i]);
  return result;
}

P Args::first_of(std::initializer_list<P> names) const {
  const auto* found = std::find_if(names.begin(), names.end(), [this](P name) { return has(name); });
  return found != names.end() ? *found : *names.begin();
}

inline int64_t Args::stated_count(const Param& param) const {
  if (param.role == Role::labelled_value) return 1;
  const auto count = static_cast<int64_t>(word_at(param.related));
  if (count <= 0 || count > param.limit) return 0;
  return param.id == P::foldA ? std::max<int64_t>(count - 2, 0) : count;  // one for each spatial axis
}

Array Args::array_at(int index) const {
  if (index < 0) return {};
  const Param& param = function_->params()[index];
  const bool is_unsigned = param.element == Storage::u32;
  if (saved_) {
    for (size_t at = 0; at < copies_.size();) {
      const Word header = copies_[at++];
      const Array copy(copies_.data() + at, static_cast<int64_t>(header >> 16U), header >> 8U & 0xffU,
                       is_unsigned);
      if (static_cast<int>(header & 0xffU) == index) return copy;
      at += (copy.bytes() + sizeof(Word) - 1) / sizeof(Word);
    }
    return {};
  }
  if (param.limit == 0) return {};
  const size_t element_size = element_size_of(*this, param);
  if (words_[index] == 0 || element_size == 0) return {};
  return {to_pointer(words_[index]), stated_count(param), element_size, is_unsigned};
}

std::string Args::enumerator(P param) const {
  const Param* found = this->param(param);
  return enumerator_name(found != nullptr ? found->enumeration : Enum::none, integer(param));
}

}  // namespace explain
