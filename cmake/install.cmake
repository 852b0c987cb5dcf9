# A wheel lays its files out below the environment as `cmake --install` does below its prefix. The
# command is then the program itself, with no Python in front to change its signals or environment.
if(SKBUILD)
  set(command_destination ${SKBUILD_SCRIPTS_DIR})
  set(root ${SKBUILD_DATA_DIR}/)
  install(TARGETS accelscope_python LIBRARY DESTINATION accelscope)
else()
  set(command_destination bin)
  set(root "")
endif()

if(TARGET accelscope_command)
  install(TARGETS accelscope_command RUNTIME DESTINATION ${command_destination})
  install(FILES python/ray_report.py DESTINATION ${root}${recorder_directory})
  install(TARGETS accelscope_check LIBRARY DESTINATION ${root}${recorder_directory})
endif()
install(TARGETS accelscope_recorder accelscope_marker
  LIBRARY DESTINATION ${root}${recorder_directory})
if(ACCELSCOPE_PYTHON)
  install(FILES python/startup/sitecustomize.py DESTINATION ${root}${start_up_directory})
  install(DIRECTORY python/accelscope/ DESTINATION ${root}${start_up_directory}/_accelscope
    PATTERN __pycache__ EXCLUDE)
  install(TARGETS accelscope_python LIBRARY DESTINATION ${root}${start_up_directory}/_accelscope)
endif()
install(DIRECTORY include/accelscope DESTINATION ${root}include)
install(FILES cmake/accelscope-config.cmake DESTINATION ${root}lib/cmake/accelscope)
