#include "api/api.hpp"

#include <algorithm>

namespace explain {

#include "api/generated/table.inc"

namespace {

constexpr const char* param_names[] = {
#define CUDNN_PARAM(name) #name,
#include "api/generated/param_names.inc"
#undef CUDNN_PARAM
};

static_assert(std::all_of(std::begin(functions), std::end(functions),
                          [](const Function& f) { return f.param_count <= max_params; }));

constexpr SizeQuery size_queries[] = {
#include "api/generated/size_queries.inc"
};

}  // namespace

std::string_view Param::name() const { return name_of(id); }

constexpr ParamIndex one_based_param_index = [] {
  ParamIndex index{};
  for (const Function& f : functions) {
    for (uint8_t i = 0; i < f.param_count; ++i) {
      index[static_cast<size_t>(f.id)][static_cast<size_t>(param_table[f.first_param + i].id)] = i + 1;
    }
  }
  return index;
}();

bool Function::has(Role role) const {
  const auto all = params();
  return std::any_of(all.begin(), all.end(), [role](const Param& p) { return p.role == role; });
}

const Function& function(Fn id) { return functions[static_cast<size_t>(id)]; }

std::span<const Function> all_functions() { return functions; }

const Function* find_function(std::string_view name) {
  const auto* found = std::lower_bound(std::begin(functions), std::end(functions), name,
                                       [](const Function& f, std::string_view key) { return f.name < key; });
  return found != std::end(functions) && found->name == name ? found : nullptr;
}

bool has_main_setter(Kind kind) {
  return kind != Kind::handle && kind != Kind::persistent_rnn_plan && kind < Kind::fused_const_pack;
}

std::string_view name_of(P param) { return param_names[static_cast<size_t>(param)]; }

std::string_view name_of(Kind kind) {
  static constexpr const char* names[] = {
      "object",
      "handle",
      "tensor descriptor",
      "filter descriptor",
      "convolution descriptor",
      "pooling descriptor",
      "activation descriptor",
      "LRN descriptor",
      "tensor operation descriptor",
      "reduction descriptor",
      "transform descriptor",
      "spatial transformer descriptor",
      "dropout descriptor",
      "RNN descriptor",
      "RNN data descriptor",
      "persistent RNN plan",
      "sequence data descriptor",
      "attention descriptor",
      "CTC loss descriptor",
      "algorithm descriptor",
      "fused-ops constant pack",
      "fused-ops variant pack",
      "fused-ops plan",
      "backend descriptor",
  };
  static_assert(std::size(names) == static_cast<size_t>(Kind::backend) + 1);
  return names[static_cast<size_t>(kind)];
}

std::span<const SizeQuery> all_size_queries() { return size_queries; }

}  // namespace explain
