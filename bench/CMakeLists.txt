find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(call_costs call_costs.cpp)
  target_link_libraries(call_costs PRIVATE cudnn::cudnn benchmark::benchmark)
endif()

add_library(rebind MODULE rebind.cpp ${PROJECT_SOURCE_DIR}/src/platform/linux/imports.cpp)
target_include_directories(rebind PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rebind PRIVATE ${CMAKE_DL_LIBS})
