#include "objects/journal.hpp"

namespace explain {

void Journal::replay(Description& description) const {
  for (const Word* at = words_.data(); at != words_.data() + used_;) {
    const Site site = to_pointer(at[0]);
    const Function& setter = function(static_cast<Fn>(at[1]));
    at += header_words;
    std::array<Word, max_params> arguments;
    arguments[0] = description.address();
    const Args call(setter, arguments.data());
    for (int i = 1; i < setter.param_count; ++i) {
      const bool is_array = (setter.arrays >> static_cast<unsigned>(i) & 1U) != 0;
      arguments[i] = is_array ? to_word(at) : *at;
      at += is_array ? words_for(call.array_at(i).bytes()) : 1;
    }
    description.record(call, site, Status(), nullptr);
  }
}

}  // namespace explain
