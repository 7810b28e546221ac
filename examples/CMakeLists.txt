file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE cudnn::cudnn)
  target_compile_options(${name} PRIVATE -g -O0)  # so that reports give file and line
endforeach()
