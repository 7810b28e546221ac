file(GLOB portable_sources CONFIGURE_DEPENDS *.cpp)
install(FILES ${PROJECT_SOURCE_DIR}/include/cudnn_explain.h DESTINATION include)
add_subdirectory(${EXPLAIN_PLATFORM})
