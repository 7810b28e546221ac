# The shim must not share a library with its host, so everything here is compiled in from headers or linked statically.
add_library(explain_dependencies INTERFACE)
target_compile_definitions(explain_dependencies INTERFACE SPDLOG_FMT_EXTERNAL SPDLOG_NO_TLS)

function(use_headers variable header)
  find_path(${variable} ${header} PATHS /usr/local/include /usr/include REQUIRED)
  set(folder ${${variable}})
  if(CMAKE_CROSSCOMPILING)
    # The build machine's copy serves any target, but the C library's headers beside it must stay out of sight.
    cmake_path(GET header PARENT_PATH library)
    set(folder ${PROJECT_BINARY_DIR}/dependencies)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${${variable}}/${library} ${folder}/${library} SYMBOLIC)
  endif()
  target_include_directories(explain_dependencies SYSTEM INTERFACE ${folder})
endfunction()

use_headers(FMT_INCLUDE_DIR fmt/core.h)
use_headers(SPDLOG_INCLUDE_DIR spdlog/logger.h)
use_headers(JSON_INCLUDE_DIR nlohmann/json.hpp)
use_headers(CLI11_INCLUDE_DIR CLI/CLI.hpp)
