#pragma once

#include "cli/command.hpp"

namespace explain::cli {

// cudnn-explain [options] [--] program args...
int launch(const Arguments& arguments);

}  // namespace explain::cli
