// What each execution needs to know of its operation graph. It is worked out once, when the graph is
// finalized.
#pragma once

#include <memory>
#include <vector>

#include "model/description.hpp"

namespace explain {

struct GraphSummary {
  // A tensor that the variant pack gives a pointer for.
  struct Binding {
    int64_t uid = 0;
    int64_t bytes = 0;  // from its pointer to its end; 0 where that is known only when it runs
    int64_t alignment = 0;
    bool is_by_value = false;
    bool is_read_in_vectors = false;  // unlike scalars and lengths, whose stated alignment is often a default
    bool is_unused = false;           // scaled by 0, or built into the kernel
  };

  uint64_t fingerprint = 0;  // the same for equal graphs
  std::vector<Binding> bindings;

  const Binding* find(int64_t uid) const;

  // Null where the graph is not fully known.
  static std::shared_ptr<const GraphSummary> of(const Description& description);
};

}  // namespace explain
