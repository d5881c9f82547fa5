add_library(fuzz_targets OBJECT scratch.cpp container_target.cpp text_targets.cpp)
target_link_libraries(fuzz_targets PUBLIC stampede_objects)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)

add_executable(fuzz_tests mutations_test.cpp)
target_link_libraries(fuzz_tests PRIVATE test_main fuzz_targets)
add_test(NAME fuzz COMMAND fuzz_tests)

# Only the fuzz preset can link it.
add_executable(fuzzer EXCLUDE_FROM_ALL libfuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets stampede_objects)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
