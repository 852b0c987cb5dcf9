# The build under ASan and UBSan, which the unit tests and the fuzzers share.

add_library(accelscope_checked INTERFACE)
if(ACCELSCOPE_SANITIZE)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "ACCELSCOPE_SANITIZE needs Clang, for libFuzzer.")
  endif()
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

  # Unoptimised, most of the code is the libraries' templates. ASan still checks all of it.
  # A list is named after its text and has no directory, because ccache looks only at the name.
  function(ignore_list option text)
    string(MD5 name "${text}")
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.ignore CONTENT "${text}")
    target_compile_options(accelscope_checked INTERFACE ${option}=${name}.ignore)
  endfunction()
  ignore_list(-fsanitize-ignorelist [[
[{null,alignment,vptr,function,pointer-overflow}]
src:*/include/c++/*
src:/usr/include/*
]])
  ignore_list(-fsanitize-coverage-ignorelist [[
fun:_Z{,N,NK}St*
fun:_Z{N,NK}{9__gnu_cxx,3fmt,5boost,4absl,2tl,7testing,3CLI}*
]])

  set(checked_options ${sanitizers} -fsanitize=fuzzer-no-link -fno-omit-frame-pointer -fPIC)
  # Clang warns wrongly about libstdc++ 12's own stable_sort.
  target_compile_options(accelscope_checked INTERFACE ${checked_options} -Wno-deprecated-declarations)
  target_compile_definitions(accelscope_checked INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(accelscope_checked INTERFACE ${sanitizers})
endif()

# Precompiles the libraries' common headers, and any more HEADERS, in the checked build.
# CMake's own way puts the checkout's path into every command, so that ccache could share nothing
# between checkouts. Here ccache looks at the .sum file in place of the precompiled one.
function(precompile_headers target)
  if(NOT ACCELSCOPE_SANITIZE)
    return()
  endif()
  cmake_parse_arguments(more "" "" "HEADERS;FLAGS" ${ARGN})
  set(headers
    algorithm array atomic bit charconv chrono cmath deque functional map memory mutex optional
    ranges set span string string_view thread tuple unordered_map unordered_set variant vector
    absl/container/btree_set.h boost/unordered/unordered_flat_map.hpp fmt/format.h
    nlohmann/json.hpp tl/expected.hpp ${more_HEADERS})
  list(TRANSFORM headers REPLACE ".+" "#include <\\0>\n")
  string(JOIN "" text ${headers})
  set(stem ${PROJECT_BINARY_DIR}/${target})
  file(CONFIGURE OUTPUT ${stem}.h CONTENT "${text}")
  file(CONFIGURE OUTPUT ${stem}.pch.sum CONTENT "${text}")

  string(TOUPPER ${CMAKE_BUILD_TYPE} type)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}")
  add_custom_command(OUTPUT ${stem}.pch DEPENDS ${stem}.h DEPFILE ${stem}.d
    COMMAND ${CMAKE_CXX_COMPILER} ${flags} ${checked_options} -std=gnu++20 -D_GLIBCXX_ASSERTIONS
      ${more_FLAGS} -fpch-instantiate-templates -Xclang -fno-pch-timestamp -MD -MF ${stem}.d
      -x c++-header ${stem}.h -o ${stem}.pch)
  add_custom_target(${target}_headers DEPENDS ${stem}.pch)
  add_dependencies(${target} ${target}_headers)
  target_compile_options(${target} PRIVATE "SHELL:-include-pch ${target}.pch")
endfunction()
