# A standalone project, which uses the installed package as an application would.
cmake_minimum_required(VERSION 4.4)
project(stampede_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(stampede 0.1 REQUIRED)
  enable_testing()
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()

# Each example checks its result, and exits with status 1 if it is inaccurate.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE stampede::stampede)
  if(PROJECT_IS_TOP_LEVEL)
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()
