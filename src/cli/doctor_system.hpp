// What `doctor` needs of the operating system. Paths are UTF-8.
#pragma once

#include <filesystem>

#include "cli/child.hpp"

namespace explain::cli {

std::string system_description();
std::string own_program();
std::string
nearest_python();  // the one of the environment that this program is installed in, else the one on PATH

enum class NvidiaLibrary : uint8_t { driver, management };
const char* file_name_of(NvidiaLibrary library);
std::string cudnn_file_name(int major);

struct Loaded {
  void* library = nullptr;
  std::string error;

  void* symbol(const char* name) const;
};
Loaded load_library(const std::string& path_or_name);

// What to load to get the cuDNN of a program that asks for it by name alone; empty if that is known to fail.
std::string default_cudnn(int major);
// The folders in which this system's installers and search path put cuDNN, whether or not they exist.
std::vector<std::filesystem::path> system_folders();

// What a process needs to reach a cuDNN through the shim.
struct Interposed {
  std::string library;
  Variables variables;
};
Interposed interposed(const std::string& library, int major);

// Like run_child, but can be called again: it leaves this process as it was.
Ending run_and_return(const Arguments& command, const Variables& variables);
// Has the system's loader list what it loads in a folder, where it can.
Variables loader_log_variables(const std::string& folder);
std::vector<std::vector<std::string>> libraries_in_loader_logs(const std::string& folder);  // by process

inline std::filesystem::path to_path(const std::string& utf8) {
  return std::u8string(utf8.begin(), utf8.end());
}
inline std::string from_path(const std::filesystem::path& path) {
  const std::u8string utf8 = path.u8string();
  return {utf8.begin(), utf8.end()};
}
// Nothing where the folder can't be read.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);
std::vector<std::string> lines_of(const std::filesystem::path& file);

}  // namespace explain::cli
