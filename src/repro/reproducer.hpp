// Self-contained C++ programs that repeat a failing call: see docs/reproducers.md.
#pragma once

#include "report/report.hpp"

namespace explain {

constexpr size_t most_reproducers = 100;  // in one folder

// Writes the program for `report` into the folder, unless that has it already, and adds a note on it to the
// report. Returns its path, which is empty where there is none. The name comes from the rule and the calls,
// so the ranks of a job share one file. It finds symbols, so the caller must hold no lock.
std::string write_reproducer(const std::string& folder_pattern, Report& report, const Call& call);

// For a deferred error that came to nothing.
void remove_reproducer(const std::string& path);

}  // namespace explain
