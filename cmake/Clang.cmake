# Toolchain file: clang 22 with the standard library of the g++ on the PATH, which clang finds only under /usr.
execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc PARENT_PATH gcc_directory)
set(CMAKE_CXX_COMPILER clang++-22 --gcc-install-dir=${gcc_directory})
set(CMAKE_BUILD_RPATH ${gcc_directory})
