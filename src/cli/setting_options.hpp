#pragma once

#include "cli/command.hpp"
#include "settings/settings.hpp"

namespace explain::cli {

// A flag for each setting. Each checks its value, and adds the variable for it to `variables`.
std::vector<Option> setting_options(Variables& variables);

}  // namespace explain::cli
