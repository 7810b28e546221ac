#pragma once

#include <string>

namespace explain::repro {

// What stands between a reproducer's header comment and its main(): the includes, and the helpers that `body`
// uses.
std::string preamble_for(const std::string& body);

}  // namespace explain::repro
