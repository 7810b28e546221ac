#include "checks.hpp"

#include <algorithm>

namespace explain {

std::string Operand::text() const { return explain::text("{} (`{}`)", noun, name_of(param)); }

std::string type_names(std::initializer_list<int32_t> types) {
  std::vector<std::string> names;
  for (const int32_t type : types) names.push_back(type_name(type));
  return listed(names, "or");
}

bool check_same_type(Check& call, Operand a, Operand b) {
  const auto x = call.tensor(a.param);
  const auto y = call.tensor(b.param);
  if (!x || !y || x->type == y->type) return true;
  call.reject("{} is {}, but {} is {}", a.text(), type_name(x->type), b.text(), type_name(y->type))
      .blame(a.param, b.param)
      .help(
          "this call doesn't convert between these types: cast one of the two, so that both are {} or both "
          "{}.",
          type_name(x->type), type_name(y->type));
  return false;
}

bool check_same_rank(Check& call, Operand a, Operand b) {
  const auto x = call.tensor(a.param);
  const auto y = call.tensor(b.param);
  if (!x || !y || x->rank() == y->rank()) return true;
  call.reject("{} has {} dimensions, but {} has {}", a.text(), x->rank(), b.text(), y->rank())
      .blame(a.param, b.param)
      .help("describe both with the same number of dimensions; an axis that one of them lacks has size 1.");
  return false;
}

bool check_same_shape(Check& call, Operand a, Operand b) {
  if (!check_same_rank(call, a, b)) return false;
  const auto x = call.tensor(a.param);
  const auto y = call.tensor(b.param);
  if (!x || !y || x->dims == y->dims) return true;
  const auto axis = static_cast<int>(std::mismatch(x->dims.begin(), x->dims.end(), y->dims.begin()).first -
                                     x->dims.begin());
  call.reject("{} has shape {}, but {} has shape {}", a.text(), x->dims.text(), b.text(), y->dims.text())
      .blame(a.param, b.param)
      .mark(b.param, axis, text("differs from {}", x->dims[axis]))
      .help(
          "the two must have the same shape: check whether one descriptor still holds the shape of another "
          "layer "
          "or an earlier batch.");
  return false;
}

bool check_same_strides(Check& call, Operand a, Operand b) {
  const auto x = call.tensor(a.param);
  const auto y = call.tensor(b.param);
  if (!x || !y || x->dims != y->dims || x->strides == y->strides) return true;
  Finding& finding =
      call.reject("{} has strides {}, but {} has strides {}", a.text(), x->strides.text(), b.text(),
                  y->strides.text())
          .blame(a.param, b.param)
          .help(
              "the two must lie in memory alike: copy one into the other's layout, for example with "
              "cudnnTransformTensor.");
  bool differs_in_memory = false;
  for (int axis = 0; axis < x->rank(); ++axis)
    differs_in_memory |= x->dims[axis] > 1 && x->strides[axis] != y->strides[axis];
  if (!differs_in_memory)
    finding.note("they differ only on axes of size 1, so no copy is needed: pass one descriptor for both.");
  return false;
}

Finding& reject_rank(Check& call, Operand operand, const Tensor& tensor, int least, int most) {
  const std::string allowed = least == most       ? text("{}", least)
                              : least + 1 == most ? text("{} or {}", least, most)
                                                  : text("{} to {}", least, most);
  Finding& finding =
      call.reject("{} has {} dimensions, but this call takes {}", operand.text(), tensor.rank(), allowed)
          .blame(operand.param);
  if (tensor.rank() > most) {
    finding.help("merge neighbouring axes until {} are left.", most);
  } else {
    Dims padded = tensor.dims;
    while (padded.size() < least) padded.push_back(1);
    finding.help("add axes of size 1, which leaves the data as it is: {}.", padded.text());
  }
  return finding;
}

bool check_rank_between(Check& call, Operand tensor, int least, int most) {
  const auto x = call.tensor(tensor.param);
  if (!x || (x->rank() >= least && x->rank() <= most)) return true;
  reject_rank(call, tensor, *x, least, most);
  return false;
}

bool check_type_among(Check& call, Operand tensor, std::initializer_list<int32_t> types) {
  const auto x = call.tensor(tensor.param);
  if (!x || std::find(types.begin(), types.end(), x->type) != types.end()) return true;
  call.reject("{} is {}, which this call doesn't support", tensor.text(), type_name(x->type))
      .blame(tensor.param)
      .help("cast the data to {}.", type_names(types));
  return false;
}

}  // namespace explain
