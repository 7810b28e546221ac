// Tries one cuDNN in a process of its own: a broken installation aborts, and two of them can't share a
// process.
#pragma once

#include "cli/doctor_system.hpp"

namespace explain::cli {

struct Probe {
  std::string version;                 // "9.19.0 for CUDA 13.0"; empty where it didn't load
  std::vector<std::string> libraries;  // cuDNN's files that ended up in the process
  std::vector<std::string> faults;
  bool was_explained = false;  // the shim reported the wrong call that the probe makes

  static Probe run(const std::string& library, Variables variables);
};

// Does the work where this process is such a probe, and returns whether it is.
bool serve_probe();

}  // namespace explain::cli
