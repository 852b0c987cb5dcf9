# The Python package. In the build tree it can be imported from python/.

set(python_package ${PROJECT_BINARY_DIR}/python/accelscope)
file(GLOB native_sources CONFIGURE_DEPENDS python/native/*.c)
Python_add_library(accelscope_python MODULE ${native_sources})
target_link_libraries(accelscope_python PRIVATE accelscope_options ${CMAKE_DL_LIBS})
set_target_properties(accelscope_python PROPERTIES
  OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${python_package}
  C_VISIBILITY_PRESET hidden)

# A traced interpreter need not have the package, so the start-up hook has a copy beside it.
set(start_up_directory ${recorder_directory}/python)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${start_up_directory})
file(CREATE_LINK ../../../python/accelscope ${PROJECT_BINARY_DIR}/${start_up_directory}/_accelscope
  SYMBOLIC)

macro(copy_to_build_tree source copy)
  add_custom_command(OUTPUT ${copy} DEPENDS ${source} COMMENT ""
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/${source} ${copy})
  list(APPEND python_copies ${copy})
endmacro()

file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  python/accelscope/*.py python/accelscope/*.json python/accelscope/*.yaml)
foreach(source IN LISTS python_sources)
  copy_to_build_tree(${source} ${PROJECT_BINARY_DIR}/${source})
endforeach()
copy_to_build_tree(python/startup/sitecustomize.py
  ${PROJECT_BINARY_DIR}/${start_up_directory}/sitecustomize.py)
add_custom_target(accelscope_python_files ALL DEPENDS ${python_copies})
