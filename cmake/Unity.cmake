# With CMAKE_UNITY_BUILD, a target's files are compiled a folder at a time. CI's extra builds take half as long that way.
function(unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

if(CMAKE_UNITY_BUILD)
  add_compile_options(-Wno-shadow)  # a file sees the private names of those before it
endif()
