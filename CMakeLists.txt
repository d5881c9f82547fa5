cmake_minimum_required(VERSION 4.4)
project(stampede VERSION 0.1.0 DESCRIPTION "A multithreaded SGD engine" LANGUAGES CXX)

option(STAMPEDE_BUILD_COMMAND "Build the stampede command" ${PROJECT_IS_TOP_LEVEL})
option(STAMPEDE_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(STAMPEDE_MPI "Train across ranks, if Open MPI is found" ON)
option(STAMPEDE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(STAMPEDE_PRECOMPILE_HEADERS "Precompile the standard library's headers" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(cmake/Compiler.cmake)
include(cmake/Require.cmake)
stampede_require(libtbb-dev TBB)
stampede_require(libeigen3-dev Eigen3 NO_MODULE)
stampede_require(libhwy-dev hwy)
stampede_require(libfmt-dev fmt)
stampede_require(libbz2-dev BZip2)
stampede_require(libfast-float-dev FastFloat)
stampede_require(nlohmann-json3-dev nlohmann_json)
stampede_require(pkg-config PkgConfig)
stampede_require_modules(libisal liblzma libutf8proc libxxhash libzstd)
pkg_check_modules(STAMPEDE_IO REQUIRED IMPORTED_TARGET libisal liblzma libutf8proc libxxhash libzstd)

# The tests link these objects directly, because the shared library exports only the public API.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX /parallel/mpi/)
add_library(stampede_objects OBJECT ${sources})
stampede_set_compile_options(stampede_objects)
set_target_properties(stampede_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                                  VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(stampede_objects PRIVATE -fno-math-errno -fno-semantic-interposition)
# A project that fetches this one and names no build type still needs an optimized engine.
target_compile_options(stampede_objects PRIVATE $<$<CONFIG:>:-O3>)
target_include_directories(stampede_objects PUBLIC include src)
target_link_libraries(stampede_objects PUBLIC TBB::tbb Eigen3::Eigen hwy::hwy FastFloat::fast_float
                                              nlohmann_json::nlohmann_json BZip2::BZip2 PkgConfig::STAMPEDE_IO
                                              ${CMAKE_DL_LIBS})

# SSSE3 would add build time for obsolete CPUs, and SVE's vectors are sizeless, so they cannot be struct members.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/kernels/*.cpp)
set_source_files_properties(${kernels} PROPERTIES COMPILE_DEFINITIONS
                            "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# These are vectorized explicitly. GCC would turn their scattered scalar loads into slower shuffles.
set_source_files_properties(src/kernels/compact.cpp src/kernels/dual_ascent.cpp src/kernels/linear.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
set_source_files_properties(src/train/checkpoint.cpp PROPERTIES COMPILE_DEFINITIONS STAMPEDE_VERSION="${PROJECT_VERSION}")

add_library(stampede SHARED)
add_library(stampede::stampede ALIAS stampede)
target_compile_features(stampede INTERFACE cxx_std_20)
target_include_directories(stampede INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(stampede PRIVATE stampede_objects)
stampede_link_runtime(stampede)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(stampede PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions)
set_target_properties(stampede PROPERTIES LINK_DEPENDS ${exports} VERSION ${PROJECT_VERSION}
                                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

include(cmake/Mpi.cmake)

if(STAMPEDE_BUILD_COMMAND)
  add_subdirectory(tools/cli)
endif()
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tools/python)
endif()
if(STAMPEDE_INSTALL)
  include(cmake/Install.cmake)
endif()
if(STAMPEDE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples EXCLUDE_FROM_ALL)
  add_subdirectory(tools/benchmark EXCLUDE_FROM_ALL)
endif()
