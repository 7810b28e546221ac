cmake_minimum_required(VERSION 3.22)
project(cudnn_explain VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "Says why a cuDNN call failed")

option(CUDNN_EXPLAIN_TESTS "Build the tests and examples, which need cuDNN and the CUDA Toolkit" ON)
option(CUDNN_EXPLAIN_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${CUDNN_EXPLAIN_WERROR}>:-Werror>)
# GCC 12 warns wrongly inside std::string (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

if(WIN32)
  set(EXPLAIN_PLATFORM windows)
else()
  set(EXPLAIN_PLATFORM linux)
endif()

include(Catalogue)
include(Dependencies)
add_subdirectory(src)
add_subdirectory(rules)
add_subdirectory(src/cli)
add_subdirectory(shim)

if(CUDNN_EXPLAIN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
