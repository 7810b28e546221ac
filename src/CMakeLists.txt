add_library(explain_options INTERFACE)
target_include_directories(explain_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(explain_options INTERFACE -ffunction-sections -fdata-sections -fvisibility=hidden
  $<$<COMPILE_LANGUAGE:CXX>:-fvisibility-inlines-hidden>)
target_link_libraries(explain_options INTERFACE explain_dependencies)

# All that rules may use.
file(GLOB model_sources CONFIGURE_DEPENDS api/*.cpp model/*.cpp)
add_library(explain_model STATIC ${model_sources})
target_link_libraries(explain_model PUBLIC explain_options)

file(GLOB core_sources CONFIGURE_DEPENDS
  engine/*.cpp objects/*.cpp report/*.cpp settings/*.cpp platform/*.cpp repro/*.cpp)
file(GLOB watcher_files CONFIGURE_DEPENDS engine/*_watcher.cpp)
write_catalogue(engine/watchers.cpp.in std::unique_ptr<Watcher> ${watcher_files})
add_library(explain_core STATIC ${core_sources} ${CMAKE_CURRENT_BINARY_DIR}/watchers.cpp)
target_link_libraries(explain_core PUBLIC explain_model)
add_subdirectory(platform/${EXPLAIN_PLATFORM})

precompile(explain_model ${CMAKE_CURRENT_SOURCE_DIR}/model/rule.hpp)
precompile(explain_core ${CMAKE_CURRENT_SOURCE_DIR}/model/rule.hpp)
unite_folders(explain_model)
unite_folders(explain_core)
# These compile fmt itself, and so must include it in their own way.
set_source_files_properties(model/text.cpp report/destination.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
