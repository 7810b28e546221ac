#include "cli/dispatch.hpp"

#include "cli/launch.hpp"

namespace explain::cli {

int dispatch(const Arguments& arguments) {
  try {
    for (const Command& command : all_commands()) {
      if (!arguments.empty() && arguments[0] == command.name)
        return command.run({arguments.begin() + 1, arguments.end()});
    }
    return launch(arguments);
  } catch (const Answered&) {
    return 0;
  } catch (const Failure& failure) {
    tell_user(failure.what());
    return failure.exit_status;
  } catch (const std::exception& error) {
    tell_user(error.what());
    return 1;
  }
}

}  // namespace explain::cli
