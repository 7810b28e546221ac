// The successful setters of a plain object, packed into its record. Most objects live for one call and no
// rule ever reads them, so they get a `Description` only when one does.
#pragma once

#include "model/description.hpp"

namespace explain {

// An entry is the site, the function, and each argument but the object. An array stands in its pointer's
// place.
class Journal {
 public:
  static constexpr size_t capacity = 30;  // in words: enough for a variant pack with six pointers
  static constexpr size_t header_words = 2;
  static constexpr size_t words_for(size_t bytes) { return (bytes + sizeof(Word) - 1) / sizeof(Word); }

  void clear() { used_ = 0; }
  bool has_room(size_t words) const { return words <= capacity - used_; }
  // Returns where the arguments go. `words` counts the header too.
  Word* add(Fn function, Site site, size_t words) {
    Word* entry = words_.data() + used_;
    used_ += static_cast<uint32_t>(words);
    entry[0] = to_word(site);
    entry[1] = static_cast<Word>(function);
    return entry + header_words;
  }

  void replay(Description& description) const;

 private:
  uint32_t used_ = 0;
  std::array<Word, capacity> words_;
};

}  // namespace explain
