find_package(doctest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_main STATIC main.cpp ${support_sources})
stampede_set_compile_options(test_main)
# An object library adds its objects to its direct dependents, so this archive holds the whole library.
target_link_libraries(test_main PUBLIC stampede_objects doctest::doctest)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC STAMPEDE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                            STAMPEDE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/io/fixtures")

# Each top-level directory that holds a *_test.cpp file, at any depth, becomes one executable.
file(GLOB_RECURSE test_directories RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.cpp)
list(TRANSFORM test_directories REPLACE "/.*" "")
list(REMOVE_DUPLICATES test_directories)
list(REMOVE_ITEM test_directories fuzz)
foreach(directory IN LISTS test_directories)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  add_executable(${directory}_tests ${test_sources})
  target_link_libraries(${directory}_tests PRIVATE test_main)
  if(STAMPEDE_PRECOMPILE_HEADERS)
    target_precompile_headers(${directory}_tests REUSE_FROM test_main)
  endif()
  add_test(NAME ${directory} COMMAND ${directory}_tests)
endforeach()
add_subdirectory(fuzz)

# Few machines have a decimal-comma locale installed, so the tests compile their own.
set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
file(MAKE_DIRECTORY ${locales})
add_custom_command(OUTPUT ${locales}/de_DE/LC_NUMERIC COMMAND localedef -i de_DE -f ISO-8859-1 ${locales}/de_DE)
target_sources(integration_tests PRIVATE ${locales}/de_DE/LC_NUMERIC)
target_compile_definitions(integration_tests PRIVATE STAMPEDE_TEST_LOCALES="${locales}")

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(unittest ${Python3_EXECUTABLE} -B -m unittest discover --start-directory)
add_test(NAME layout COMMAND ${unittest} ${CMAKE_CURRENT_SOURCE_DIR}/layout)

if(STAMPEDE_BUILD_COMMAND)
  add_test(NAME cli COMMAND ${unittest} ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli PROPERTIES ENVIRONMENT STAMPEDE=$<TARGET_FILE:stampede_command>)
endif()
