# The checkers, which `check` preloads behind the recorder. They use the C++ library, so theirs is
# linked in and hidden, where it cannot clash with the program's.

file(GLOB_RECURSE checker_sources CONFIGURE_DEPENDS src/check/*.cpp src/backends/*.cpp)
list(FILTER checker_sources INCLUDE REGEX "/src/(backends/[a-z]+/)?check/[a-z_0-9/]+\\.cpp$")
# What needs the process's one sink, or the recorder, cannot be in the unit tests.
set(only_in_library "/(library/[a-z_0-9]+|exports)\\.cpp$")
set(check_library_sources ${checker_sources})
list(FILTER check_library_sources INCLUDE REGEX ${only_in_library})
list(FILTER checker_sources EXCLUDE REGEX ${only_in_library})

add_library(accelscope_checkers STATIC ${checker_sources})
target_link_libraries(accelscope_checkers PUBLIC accelscope_options accelscope_checked)
precompile_headers(accelscope_checkers)

add_library(accelscope_check MODULE
  ${check_library_sources} src/base/fmt_library.cpp src/base/text.cpp)
if(ACCELSCOPE_SANITIZE)
  target_sources(accelscope_check PRIVATE ${checker_sources})
else()
  target_link_libraries(accelscope_check PRIVATE accelscope_checkers)
endif()
target_link_libraries(accelscope_check PRIVATE
  accelscope_options ${ACCELSCOPE_LIBRARY_absl_raw_logging_internal} Threads::Threads)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/check.map CONTENT "{ global: accelscope_*; local: *; };")
target_link_options(accelscope_check PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--gc-sections LINKER:-z,defs
  LINKER:-z,now LINKER:-z,nodelete LINKER:--version-script=${PROJECT_BINARY_DIR}/check.map
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free)
set_target_properties(accelscope_checkers accelscope_check PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
set_target_properties(accelscope_check PROPERTIES
  PREFIX "" SUFFIX "" OUTPUT_NAME libaccelscope-check.so
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${recorder_directory})
add_dependencies(accelscope_command accelscope_check)
