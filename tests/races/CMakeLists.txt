# Copies of the recorder and the executor for ThreadSanitizer. The tests beside this build them.

set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/races)
# It does not know fences, and so can only report too much where there is one.
add_compile_options(-fsanitize=thread -Wno-tsan -g1)
add_link_options(-fsanitize=thread LINKER:-z,defs)

function(sources_of target result)
  get_target_property(sources ${target} SOURCES)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/ REGEX "^src/")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# The sanitizer interposes libc as the recorder does, and calls it before instrumented code may run.
# So this copy hides its hooks of libc, and a program calls `recorded_malloc` and the like instead.
sources_of(accelscope_recorder sources)
add_library(races_recorder SHARED ${sources})
target_link_libraries(races_recorder PRIVATE accelscope_options)
target_compile_options(races_recorder PRIVATE
  $<TARGET_PROPERTY:accelscope_recorder,COMPILE_OPTIONS> -O1 -Wno-unused-parameter
  -include ${CMAKE_CURRENT_SOURCE_DIR}/seen_mappings.h)
file(CONFIGURE OUTPUT recorder.map CONTENT [[
ANY { global: recorded_*; accelscope_*; acl*; rt*; hal*; cu*; local: *; };
libcudart.so.11.0 {};
libcudart.so.12 {};
libcudart.so.13 {};
]])
set(hooks malloc calloc realloc posix_memalign free mmap munmap dlclose)
list(TRANSFORM hooks REPLACE ".+" "LINKER:--defsym=recorded_\\0=\\0")
target_link_options(races_recorder PRIVATE
  ${hooks} LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/recorder.map)
set_target_properties(races_recorder PROPERTIES
  OUTPUT_NAME accelscope-recorder CXX_VISIBILITY_PRESET hidden)

# This one allocates from the sanitizer's heap, which has to know when memory changes hands.
sources_of(accelscope_kernel sources)
list(APPEND sources ${checker_sources})
list(FILTER sources EXCLUDE REGEX "/src/backends/|/own_heap\\.cpp$")
add_library(races_executor SHARED ${sources})
target_include_directories(races_executor SYSTEM PRIVATE
  $<TARGET_PROPERTY:accelscope_kernel,INCLUDE_DIRECTORIES>)
target_link_libraries(races_executor PRIVATE
  accelscope_options ${ACCELSCOPE_LIBRARY_absl_raw_logging_internal})
target_compile_options(races_executor PRIVATE -O0)
set_target_properties(races_executor PROPERTIES
  OUTPUT_NAME accelscope-kernel CXX_VISIBILITY_PRESET hidden)
