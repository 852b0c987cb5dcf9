# Everything that runs outside the traced process.

include(cmake/checked.cmake)

file(GLOB core_sources CONFIGURE_DEPENDS
  src/base/*.cpp src/trace/*.cpp src/symbols/*.cpp src/memory/*.cpp src/serving/*.cpp
  src/formats/*.cpp src/formats/*/*.cpp src/report/*.cpp src/cli/*.cpp src/kernel/driver/*.cpp
  src/check/settings.cpp src/check/suppressions.cpp)
list(REMOVE_ITEM core_sources ${PROJECT_SOURCE_DIR}/src/cli/main.cpp)
# These run once for a report, not once for an event, and take the longest to compile.
file(GLOB cold_sources CONFIGURE_DEPENDS src/report/*.cpp src/cli/*.cpp src/kernel/driver/*.cpp
  src/memory/checkpoint.cpp)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
add_library(accelscope_core STATIC ${core_sources})
target_link_libraries(accelscope_core
  PUBLIC accelscope_options accelscope_checked
  PRIVATE ${command_libraries} ${CMAKE_DL_LIBS} Threads::Threads)
precompile_headers(accelscope_core)

# The page's template. It is made when configuring, so that clang-tidy finds it without a build.
file(GLOB web_sources CONFIGURE_DEPENDS web/*.js web/*.css web/*.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_sources} ${ACCELSCOPE_DYGRAPHS})
include(cmake/page.cmake)
write_page_template(${PROJECT_SOURCE_DIR}/web
  ${PROJECT_BINARY_DIR}/generated/report/html_template.inc)
set_source_files_properties(src/report/html_template.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)

add_executable(accelscope_command src/cli/main.cpp)
target_link_libraries(accelscope_command PRIVATE accelscope_core)
if(NOT ACCELSCOPE_SANITIZE)
  target_link_options(accelscope_command PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(accelscope_command PROPERTIES
  OUTPUT_NAME accelscope RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(accelscope_command accelscope_recorder)
configure_file(python/ray_report.py ${recorder_directory}/ray_report.py COPYONLY)
