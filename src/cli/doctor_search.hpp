#pragma once

#include "cli/doctor_system.hpp"

namespace explain::cli {

constexpr int supported_majors[] = {9, 8, 7};

// The main library of each cuDNN that the system, a CUDA Toolkit, conda, these Pythons or Julia holds.
std::vector<std::string> installed_cudnns(const std::vector<std::string>& pythons);
// "pip", "conda", "Julia" or "system", by where it lies.
std::string installer_of(const std::string& library);

}  // namespace explain::cli
