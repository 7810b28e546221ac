#pragma once

#include "cli/command.hpp"

namespace explain::cli {

// Runs the subcommand or the program that the arguments name, and returns the exit status.
int dispatch(const Arguments& arguments);

}  // namespace explain::cli
