# `pip install` has to work with a compiler alone, so the header libraries that the system lacks are downloaded.
option(CUDNN_EXPLAIN_DOWNLOADS "Download the header libraries that are not installed" ON)
if(NOT CUDNN_EXPLAIN_DOWNLOADS)
  return()
endif()
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

function(download_headers name variable url sha256)
  message(STATUS "Taking ${name} from ${url}")
  # A source folder that doesn't exist keeps the library's own build out of ours.
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${name})
  set(${variable} ${${name}_SOURCE_DIR}/include CACHE PATH "" FORCE)
endfunction()

set(system_folders /usr/local/include /usr/include)
find_path(FMT_INCLUDE_DIR fmt/core.h PATHS ${system_folders})
find_path(SPDLOG_INCLUDE_DIR spdlog/logger.h PATHS ${system_folders})
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp PATHS ${system_folders})
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp PATHS ${system_folders})

# A release of spdlog works with only a few releases of fmt, so these two come as a pair.
if(NOT FMT_INCLUDE_DIR OR NOT SPDLOG_INCLUDE_DIR)
  download_headers(fmt FMT_INCLUDE_DIR https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz
    5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2)
  download_headers(spdlog SPDLOG_INCLUDE_DIR https://github.com/gabime/spdlog/archive/refs/tags/v1.10.0.tar.gz
    697f91700237dbae2326b90469be32b876b2b44888302afbc7aceb68bcfe8224)
endif()
if(NOT JSON_INCLUDE_DIR)
  download_headers(json JSON_INCLUDE_DIR https://github.com/nlohmann/json/releases/download/v3.11.2/json.tar.xz
    8c4b26bf4b422252e13f332bc5e388ec0ab5c3443d24399acb675e68278d341f)
endif()
if(NOT CLI11_INCLUDE_DIR)
  download_headers(cli11 CLI11_INCLUDE_DIR https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz
    26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb)
endif()
