# The Python package. In the build tree it can be imported from python/.

set(python_package ${PROJECT_BINARY_DIR}/python/accelscope)
Python_add_library(accelscope_python MODULE python/native/module.c)
target_link_libraries(accelscope_python PRIVATE accelscope_options ${CMAKE_DL_LIBS})
set_target_properties(accelscope_python PROPERTIES
  OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${python_package})
configure_file(python/accelscope/__init__.py ${python_package}/__init__.py COPYONLY)
