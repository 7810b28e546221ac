#pragma once

#include <set>
#include <string>

namespace explain::repro {

// Hands out variable names that differ from each other and from the helpers of a reproducer.
class Names {
 public:
  std::string claim(std::string_view wanted) {
    std::string name(wanted);
    for (int number = 2; !taken_.insert(name).second; ++number) {
      name = std::string(wanted) + "_" + std::to_string(number);
    }
    return name;
  }

 private:
  std::set<std::string> taken_ = {"array", "status", "reason", "failure", "elementCount"};
};

}  // namespace explain::repro
