# The library that `run` preloads. It is a guest in other people's programs, so it links to libc
# alone and exports only what it marks.

# The parts that hook nothing, which the unit tests link too.
set(recorder_parts
  src/record/code_index.cpp
  src/record/definitions.cpp
  src/record/image_file.cpp
  src/record/loaded_object.cpp
  src/record/native_stack.cpp
  src/record/own_stack.cpp
  src/record/room.cpp
  src/record/stack_shapes.cpp
  src/record/unwind_rule.cpp)
list(TRANSFORM recorder_parts PREPEND ${PROJECT_SOURCE_DIR}/)

file(GLOB_RECURSE recorder_sources CONFIGURE_DEPENDS src/record/*.cpp src/backends/*.cpp)
list(FILTER recorder_sources EXCLUDE REGEX "/src/backends/[a-z]+/check/")
add_library(accelscope_recorder SHARED ${recorder_sources} src/base/executable.cpp)
target_link_libraries(accelscope_recorder PRIVATE accelscope_options pthread)
# -O2 in every build type: see the dlopen hook. Exceptions of the program pass through our frames,
# which needs unwind tables but no runtime.
target_compile_options(accelscope_recorder PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables
  -fno-builtin-malloc -fno-builtin-free -fno-plt -fno-tree-slp-vectorize -U_GLIBCXX_ASSERTIONS)
# ANY comes first, which is the version that the loader gives to a reference without one.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/recorder.map CONTENT [[
ANY { local: _ZNSt*; _ZNKSt*; _ZSt*; _ZZNSt*; _ZN9__gnu_cxx*; __start_*; __stop_*; versioned_*; };
libcudart.so.11.0 {};
libcudart.so.12 {};
libcudart.so.13 {};
]])
target_link_options(accelscope_recorder PRIVATE
  -static-libgcc LINKER:--as-needed LINKER:-z,defs LINKER:-z,now LINKER:-z,nodelete
  LINKER:--version-script=${PROJECT_BINARY_DIR}/recorder.map)
set_target_properties(accelscope_recorder PROPERTIES
  PREFIX "" SUFFIX "" OUTPUT_NAME ${recorder_file}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${recorder_directory}
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# A hook's meaning need not use each of its function's parameters.
file(GLOB_RECURSE hook_tables CONFIGURE_DEPENDS
  src/backends/ascend/*_hooks.cpp src/backends/cuda/*_hooks.cpp src/backends/opencl/*_hooks.cpp)
set_source_files_properties(${hook_tables} PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

# torch_npu reports its tensors only if a library of this name is preloaded. It has no contents.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/marker.c CONTENT "typedef int nothing;\n")
add_library(accelscope_marker SHARED ${PROJECT_BINARY_DIR}/marker.c)
target_link_options(accelscope_marker PRIVATE -nostdlib)
set_target_properties(accelscope_marker PROPERTIES
  PREFIX "" SUFFIX "" OUTPUT_NAME ${marker_file} NO_SONAME ON EXPORT_COMPILE_COMMANDS OFF
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${recorder_directory})
add_dependencies(accelscope_recorder accelscope_marker)
