#include <algorithm>

#include "api/api.hpp"

namespace explain {
namespace {

struct Row {
  Fn function;
  P param;
  Misuse misuse;
  Outcome by_major[3];  // cuDNN 7, 8 and 9
};

// Sorted by function, with a last row that no function matches.
constexpr Row rows[] = {
#include "api/generated/outcomes.inc"
    {Fn::count_, P::count_, Misuse::null, {}},
};

}  // namespace

Measurement measured(Fn function, P param, Misuse misuse, int major) {
  const Row* row = std::lower_bound(std::begin(rows), std::end(rows), function,
                                    [](const Row& r, Fn key) { return r.function < key; });
  for (; row->function == function; ++row) {
    if (row->param != param || row->misuse != misuse) continue;
    for (const int candidate : {major, major + 1, major + 2, major - 1, major - 2}) {
      if (candidate >= 7 && candidate <= 9 && row->by_major[candidate - 7] != Outcome::unknown) {
        return {row->by_major[candidate - 7], candidate == major};
      }
    }
  }
  return {};
}

}  // namespace explain
