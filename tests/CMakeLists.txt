add_subdirectory(sweep/native)
