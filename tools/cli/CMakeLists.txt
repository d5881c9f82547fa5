stampede_require(libboost-program-options-dev Boost 1.74 CONFIG COMPONENTS program_options)
find_file(STAMPEDE_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js
          DOC "Chart.js 3 or 4, which reports embed (Debian's libjs-chart.js)")
stampede_check_found(STAMPEDE_CHART_JS Chart.js libjs-chart.js)

# The report's page becomes one string in the command.
file(READ ${STAMPEDE_CHART_JS} chart_js)
file(READ page/widgets.js widgets_js)
file(READ page/charts.js charts_js)
file(READ page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
configure_file(page/embed.cpp.in page.cpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/widgets.js page/charts.js page/page.html)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stampede_command ${sources} ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
set_target_properties(stampede_command PROPERTIES OUTPUT_NAME stampede RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(stampede_command PRIVATE .)
target_compile_definitions(stampede_command PRIVATE STAMPEDE_VERSION="${PROJECT_VERSION}")
# The time goes to the library, so the command is built for a quick compile.
target_compile_options(stampede_command PRIVATE $<$<CONFIG:Release>:-O1>)
stampede_set_compile_options(stampede_command)
target_link_libraries(stampede_command PRIVATE stampede Boost::program_options nlohmann_json::nlohmann_json)
stampede_link_runtime(stampede_command)

add_custom_command(TARGET stampede_command POST_BUILD
                   COMMAND stampede_command --man > stampede.1
                   COMMAND stampede_command --completion > stampede.bash
                   BYPRODUCTS stampede.1 stampede.bash)
