file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(accelscope_tests ${test_sources} ${recorder_parts})
target_include_directories(accelscope_tests PRIVATE .)
target_link_libraries(accelscope_tests PRIVATE accelscope_checkers accelscope_core GTest::gmock_main)
precompile_headers(accelscope_tests
  HEADERS gmock/gmock.h gtest/gtest.h random FLAGS -DGTEST_HAS_PTHREAD=1)
add_test(NAME unit COMMAND accelscope_tests)

add_subdirectory(races EXCLUDE_FROM_ALL)

if(ACCELSCOPE_SANITIZE)
  add_executable(accelscope_fuzz
    fuzz/main.cpp fuzz/loose_form.cpp fuzz/mutator.cpp
    fuzz/elf_target.cpp fuzz/input_target.cpp fuzz/launch_target.cpp fuzz/text_target.cpp
    ../src/backends/ascend/kernel_binary.cpp ../src/backends/device/name_table.cpp)
  target_include_directories(accelscope_fuzz PRIVATE .)
  target_link_libraries(accelscope_fuzz PRIVATE accelscope_checkers accelscope_core)
  target_link_options(accelscope_fuzz PRIVATE -fsanitize=fuzzer)
  precompile_headers(accelscope_fuzz)
endif()
