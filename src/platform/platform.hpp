// The little that differs between operating systems.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "model/environment.hpp"

namespace explain::platform {

// The process. Strings are UTF-8.
int64_t process_id();
std::string host_name();
std::string program_name();
std::optional<std::string> variable(const std::string& name);
std::vector<std::pair<std::string, std::string>> variables();
void break_into_debugger();
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

// Output. Each call is one write, so that processes that share a file don't interleave.
enum class Stream : uint8_t { out, error };
void write(Stream stream, std::string_view bytes);
bool supports_colour(Stream stream);
std::error_code append_to_file(const std::string& path, std::string_view bytes);

// A `MemoryReader`: it returns false where a plain copy would crash.
bool read_memory(void* to, const void* from, size_t bytes);

// A wish, for memory that starts and ends at multiples of this size.
constexpr size_t huge_page_size = 2 << 20;
void prefer_huge_pages(std::span<char> memory);

// Loaded libraries. Neither function loads one.
void* cuda_driver_symbol(const char* name);
std::vector<LoadedLibrary> cudnn_libraries();

// From now on, adds one to `count` before each request of the CUDA driver to the operating system. False
// where that can't be arranged. Call it once.
bool count_driver_requests(std::atomic<uint64_t>& count);

struct Frame {
  std::string function;  // empty if unknown
  std::string file;      // empty without debug info
  int line = 0;
  std::string library;
  uint64_t offset = 0;  // within the library
};
// The return addresses of this thread, from `site` outwards.
std::vector<Site> native_stack(Site site, size_t most);
// The source of one return address, inlined functions first. Never empty.
std::vector<Frame> symbolize(Site site);

// This thread's Python frames, innermost first. None in a process without a Python that we know.
using FileFilter = bool (*)(std::string_view path);
std::vector<Frame> python_frames(FileFilter is_wanted, size_t most);

// Restores errno, and whatever else a program could see change, when it goes out of scope.
class ErrorStateGuard {
 public:
  ErrorStateGuard();
  ~ErrorStateGuard();
  ErrorStateGuard(const ErrorStateGuard&) = delete;
  ErrorStateGuard& operator=(const ErrorStateGuard&) = delete;

 private:
  int errno_;
  uintptr_t loader_error_ = 0;
};

// A pointer for each thread, released when the thread ends. Unlike a thread_local object it can still be used
// from static destructors and atexit handlers.
class ThreadSlot {
 public:
  explicit ThreadSlot(void (*release)(void*));
  void* get() const;
  void set(void* value) const;

 private:
  uintptr_t key_ = 0;
};

}  // namespace explain::platform
