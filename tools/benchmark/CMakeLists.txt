add_executable(time_custom_loss custom_loss.cpp)
set_target_properties(time_custom_loss PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(time_custom_loss PRIVATE stampede fmt::fmt)
