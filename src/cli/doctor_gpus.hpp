#pragma once

#include <string>
#include <vector>

namespace explain::cli {

struct Hardware {
  std::string driver;             // its versions, or why there is none
  std::vector<std::string> gpus;  // or why there is none

  static Hardware ask_driver();
};

}  // namespace explain::cli
