# The compiler requirement, and the options that every target shares.

if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
   AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
  message(FATAL_ERROR "Stampede needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} "
                      "${CMAKE_CXX_COMPILER_VERSION}. Set CXX to GCC 16 and use a new build directory; "
                      "docs/building.md says how to install it.")
endif()

# The installed headers stay C++20. No source imports a module, so none is scanned.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

function(stampede_set_compile_options target)
  target_compile_options(${target} PRIVATE -Wall -Wextra)
  if(STAMPEDE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <expected> <filesystem> <format> <fstream>
                              <functional> <map> <memory> <numeric> <random> <ranges> <thread> <variant> <vector>)
  endif()
endfunction()

# The distribution's libstdc++ may be older than the compiler's. Binaries link it first, and take only the symbols that
# it lacks from the compiler's static libraries. They then start on a stock system, and the process still has a single
# exception runtime, which a fully static libstdc++ would duplicate.
set(system_library_directory /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
file(GLOB system_runtimes ${system_library_directory}/libstdc++.so.6.*[0-9])
if(system_runtimes AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(SORT system_runtimes COMPARE NATURAL)
  list(GET system_runtimes 0 oldest_runtime)
  set(STAMPEDE_SYSTEM_RUNTIME ${oldest_runtime} ${system_library_directory}/libgcc_s.so.1
      CACHE STRING "The shared libstdc++ and libgcc that binaries must run with; empty for the compiler's own")
endif()

function(stampede_link_runtime target)
  if(STAMPEDE_SYSTEM_RUNTIME)
    target_link_libraries(${target} PRIVATE ${STAMPEDE_SYSTEM_RUNTIME})
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  endif()
endfunction()
