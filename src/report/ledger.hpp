// How the processes under a launcher tell it what happened. Each fact is written when it is known, since
// workers end without running any exit handler.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace explain {

// The folder holds `events`, a line for each distinct finding of each process, and a file for each deferred
// report.
class Ledger {
 public:
  explicit Ledger(std::string folder) : folder_(std::move(folder)) {}

  void note_cudnn_in_use(const std::string& path) const;
  void note_finding(Level severity, const std::string& title) const;
  void hold(uint64_t key, const Report& report, const Settings& settings) const;
  void release(uint64_t key) const;

  struct Held {
    std::string title;
    std::string log;  // the LOG and JSON settings of its process, expanded
    std::string json_destination;
    std::string json;
    std::string text;
  };
  struct Contents {
    bool saw_cudnn = false;
    std::set<std::string> libraries;    // the files of cuDNN that were called
    std::map<std::string, int> errors;  // title -> in how many places and processes
    std::map<std::string, int> warnings;
    std::vector<Held> held;  // reports that their process did not live to write
  };
  Contents read() const;

 private:
  void append(const std::string& line) const;
  std::string held_path(uint64_t key) const;

  std::string folder_;  // empty without a launcher
};

}  // namespace explain
