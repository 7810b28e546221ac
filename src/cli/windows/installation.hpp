// What `install` and `uninstall` share. NVIDIA's files are only ever renamed, and never onto another of its
// files, so whatever step is the last to happen, either command can carry on from there.
#pragma once

#include "cli/command.hpp"
#include "platform/windows/dll_file.hpp"

namespace explain::cli {

// The two names that one major release has in a folder.
struct Slot {
  int major;
  platform::DllFile front;    // cudnn64_9.dll, which programs load
  platform::DllFile renamed;  // cudnn_real64_9.dll

  platform::Path unfinished_copy() const;  // of the proxy; not *.dll, all of which PyTorch loads
};

// A folder that no other run of the two commands can change while this object lives.
class Folder {
 public:
  // Takes the one argument of either command.
  explicit Folder(const Arguments& arguments);

  const platform::Path& path() const { return path_; }
  // Those that have a file. Fails where a file is not what its name says.
  std::vector<Slot> slots() const;

 private:
  platform::Path path_;
  platform::Handle lock_;
};

// The proxy that came with this program.
platform::DllFile shipped_proxy(int major);

// Each throws a Failure that names the file and the reason.
void copy_durably(const platform::Path& from, const platform::Path& to);
void rename_to_free_name(const platform::Path& from, const platform::Path& to);
void rename_over_proxy(const platform::Path& from, const platform::Path& proxy);
void remove_proxy(const platform::Path& proxy);
// Moves a renamed DLL that an upgrade has left behind to a name that nothing loads, and says so.
void set_aside(const platform::Path& stale);

}  // namespace explain::cli
