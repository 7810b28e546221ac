file(GLOB portable_sources CONFIGURE_DEPENDS *.cpp)
add_subdirectory(${EXPLAIN_PLATFORM})
