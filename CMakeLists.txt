cmake_minimum_required(VERSION 3.25)
project(accelscope VERSION 0.1.0 LANGUAGES C CXX)

option(ACCELSCOPE_TESTS "Build the unit tests" OFF)
option(ACCELSCOPE_SANITIZE "Build everything but the recorder library with ASan and UBSan" OFF)
option(ACCELSCOPE_WERROR "Treat warnings as errors" OFF)
option(ACCELSCOPE_PYTHON "Build the Python module" OFF)
option(ACCELSCOPE_RECORDER_ONLY "Build only the recorder, as for another architecture" OFF)

if(SKBUILD)
  set(ACCELSCOPE_PYTHON ON)
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installation: the command finds the recorder beside itself.
set(recorder_directory lib/accelscope)
set(recorder_file libaccelscope-recorder.so)
set(marker_file libascend_kernel_hook.so)

include(cmake/dependencies.cmake)

add_library(accelscope_options INTERFACE)
target_include_directories(accelscope_options INTERFACE include src)
target_compile_options(accelscope_options INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers 
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> # GCC 12 warns wrongly about std::string.
  $<$<BOOL:${ACCELSCOPE_WERROR}>:-Werror>)
target_compile_definitions(accelscope_options INTERFACE
  ACCELSCOPE_VERSION="${PROJECT_VERSION}"
  ACCELSCOPE_RECORDER_DIRECTORY="${recorder_directory}"
  ACCELSCOPE_RECORDER_NAME="${recorder_file}"
  ACCELSCOPE_MARKER_NAME="${marker_file}")

include(cmake/recorder.cmake)
if(NOT ACCELSCOPE_RECORDER_ONLY)
  include(cmake/command.cmake)
  include(cmake/check.cmake)
  include(cmake/kernel.cmake)
endif()
if(ACCELSCOPE_PYTHON)
  include(cmake/python.cmake)
endif()
include(cmake/install.cmake)

if(ACCELSCOPE_TESTS AND ACCELSCOPE_RECORDER_ONLY)
  add_subdirectory(tests/record)
elseif(ACCELSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
