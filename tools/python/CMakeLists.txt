stampede_require(python3-dev Python 3.10 COMPONENTS Interpreter Development.Module)
find_package(nanobind REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
stampede_set_compile_options(_native)
target_link_libraries(_native PRIVATE stampede)
stampede_link_runtime(_native)

# All three are installed in the package directory. A wheel cannot hold symbolic links, so the library has one name.
set_property(TARGET stampede PROPERTY VERSION)
set_property(TARGET stampede PROPERTY SOVERSION)
set_target_properties(_native stampede_command PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS _native stampede stampede_command DESTINATION stampede)
