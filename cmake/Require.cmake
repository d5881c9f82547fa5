# A missing dependency is reported by the name of the package that holds it, which CMake's own message lacks.

function(stampede_check_found found what package)
  if(NOT ${found})
    message(FATAL_ERROR "Stampede needs ${what}, which was not found. On Debian:\n"
                        "  sudo apt-get install ${package}")
  endif()
endfunction()

# Takes the arguments of find_package after the package's name.
macro(stampede_require package name)
  find_package(${name} ${ARGN} QUIET)
  stampede_check_found(${name}_FOUND ${name} ${package})
endmacro()

# For pkg-config's modules, whose packages are named after them.
function(stampede_require_modules)
  foreach(module IN LISTS ARGN)
    pkg_check_modules(STAMPEDE_${module} QUIET ${module})
    stampede_check_found(STAMPEDE_${module}_FOUND ${module} ${module}-dev)
  endforeach()
endfunction()
