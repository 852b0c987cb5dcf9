# What `cc` needs: the headers, the executor that its programs link to, and Clang's pass.

set(kernel_directory ${PROJECT_BINARY_DIR}/${recorder_directory})
file(MAKE_DIRECTORY ${kernel_directory})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/kernel/headers ${kernel_directory}/kernel-headers SYMBOLIC)

file(GLOB executor_sources CONFIGURE_DEPENDS
  src/kernel/*.cpp src/kernel/executor/*.cpp src/kernel/cuda/*.cpp src/kernel/ascendc/*.cpp)
add_library(accelscope_kernel SHARED
  ${executor_sources} src/check/library/own_heap.cpp src/base/fmt_library.cpp src/base/text.cpp)
target_include_directories(accelscope_kernel SYSTEM PRIVATE
  src/kernel/headers/common src/kernel/headers/cuda src/kernel/headers/ascendc)
# An executor under ASan could not be loaded into a plain program.
if(ACCELSCOPE_SANITIZE)
  target_sources(accelscope_kernel PRIVATE ${checker_sources})
else()
  target_link_libraries(accelscope_kernel PRIVATE accelscope_checkers)
endif()
target_link_libraries(accelscope_kernel PRIVATE
  accelscope_options ${ACCELSCOPE_LIBRARY_absl_raw_logging_internal} Threads::Threads)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/kernel.map CONTENT
  "{ global: accelscope_*; __accelscope_*; __wrap___cuda*; __wrap_cuda*; local: *; };")
target_link_options(accelscope_kernel PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--gc-sections LINKER:-z,defs
  LINKER:-z,now LINKER:-z,nodelete LINKER:--version-script=${PROJECT_BINARY_DIR}/kernel.map
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free)
set_target_properties(accelscope_kernel PROPERTIES
  OUTPUT_NAME accelscope-kernel LIBRARY_OUTPUT_DIRECTORY ${kernel_directory}
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
add_dependencies(accelscope_command accelscope_kernel)

# The pass needs only LLVM's headers: its code comes from the Clang that loads the pass.
find_program(ACCELSCOPE_LLVM_CONFIG llvm-config-19)
if(ACCELSCOPE_LLVM_CONFIG)
  execute_process(COMMAND ${ACCELSCOPE_LLVM_CONFIG} --includedir
    OUTPUT_VARIABLE llvm_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_path(ACCELSCOPE_LLVM_HEADERS llvm/Passes/PassPlugin.h PATHS ${llvm_headers} NO_DEFAULT_PATH)
endif()
if(NOT ACCELSCOPE_LLVM_HEADERS)
  message(WARNING "LLVM 19's headers (llvm-19-dev) are missing, so this build will have no `cc`.")
  return()
endif()

file(GLOB pass_sources CONFIGURE_DEPENDS src/kernel/pass/*.cpp)
add_library(accelscope_pass MODULE ${pass_sources})
target_include_directories(accelscope_pass SYSTEM PRIVATE ${ACCELSCOPE_LLVM_HEADERS})
target_link_libraries(accelscope_pass PRIVATE accelscope_options)
# Nearly all of its time is LLVM's, and optimising it would triple its own build's.
target_compile_options(accelscope_pass PRIVATE -O0 -fno-rtti)
if(ACCELSCOPE_PORTABLE)
  # It uses Clang's C++ library, which may be GCC 8's, and this is all that it would miss there.
  target_compile_definitions(accelscope_pass PRIVATE __throw_bad_array_new_length=__throw_bad_alloc)
endif()
set_target_properties(accelscope_pass PROPERTIES
  PREFIX lib OUTPUT_NAME accelscope-pass LIBRARY_OUTPUT_DIRECTORY ${kernel_directory}
  VISIBILITY_INLINES_HIDDEN ON)
add_dependencies(accelscope_command accelscope_pass)
