file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(accelscope_tests ${test_sources} ${recorder_parts})
target_include_directories(accelscope_tests PRIVATE .)
target_link_libraries(accelscope_tests PRIVATE accelscope_checkers accelscope_core GTest::gmock_main)
add_test(NAME unit COMMAND accelscope_tests)

add_subdirectory(races EXCLUDE_FROM_ALL)
