// Settings in a file, for programs that are started by a click and so get no variables.
#pragma once

#include "platform/windows/system.hpp"
#include "settings/settings.hpp"

namespace explain::platform {

// The variables that the folder's cudnn-explain.ini stands for. A bad line is named on stderr and left out.
Variables read_settings_file(const Path& folder);

}  // namespace explain::platform
