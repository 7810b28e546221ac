// The launcher's subcommands, and what they share.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace explain::cli {

using Arguments = std::vector<std::string>;

struct Command {
  const char* name;
  const char* summary;
  int (*run)(const Arguments& arguments);
};

// One from each file NAME_command.cpp, which defines `Command NAME_command()`.
std::vector<Command> all_commands();

// Ends the program with one line on stderr.
class Failure : public std::runtime_error {
 public:
  static constexpr int bad_usage = 2;

  explicit Failure(const std::string& message, int status = 1)
      : runtime_error(message), exit_status(status) {}
  int exit_status;
};

struct Option {
  std::string flag;
  std::string placeholder;  // empty for a switch
  std::string meaning;
  std::function<void(const std::string& value)> take;
};

struct Usage {
  std::string synopsis;  // after "cudnn-explain "
  std::string description;
  std::vector<Option> options;
  std::string footer;
};

// Thrown once --help or --version has been answered.
struct Answered {};

// Reads options up to the first other argument or `--`, and returns the rest.
Arguments parse(const Usage& usage, const Arguments& arguments);

void print(const std::string& words);        // to stdout
void tell_user(const std::string& message);  // a line on stderr, after the program's name

}  // namespace explain::cli
