# The shim must not share a library with its host, so everything here is compiled in from headers or linked statically.
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(SPDLOG_INCLUDE_DIR spdlog/logger.h REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)

add_library(explain_dependencies INTERFACE)
target_include_directories(explain_dependencies SYSTEM INTERFACE
  ${FMT_INCLUDE_DIR} ${SPDLOG_INCLUDE_DIR} ${JSON_INCLUDE_DIR} ${CLI11_INCLUDE_DIR})
target_compile_definitions(explain_dependencies INTERFACE SPDLOG_FMT_EXTERNAL SPDLOG_NO_TLS)
