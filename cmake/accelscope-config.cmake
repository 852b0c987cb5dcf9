# find_package(accelscope) gives the header-only target accelscope::api.
if(NOT TARGET accelscope::api)
  get_filename_component(accelscope_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(accelscope::api INTERFACE IMPORTED)
  set_target_properties(accelscope::api PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${accelscope_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()
