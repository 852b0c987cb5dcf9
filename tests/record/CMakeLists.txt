# The recorder's unit tests alone, with GoogleTest from its sources, as for another architecture.

add_library(googletest STATIC
  ${ACCELSCOPE_GOOGLETEST}/src/gtest-all.cc ${ACCELSCOPE_GOOGLETEST}/src/gtest_main.cc)
target_include_directories(googletest SYSTEM
  PUBLIC ${ACCELSCOPE_GOOGLETEST}/include PRIVATE ${ACCELSCOPE_GOOGLETEST})
target_compile_options(googletest PRIVATE -O0)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(accelscope_tests ${test_sources} ${recorder_parts})
target_include_directories(accelscope_tests PRIVATE ..)
target_compile_options(accelscope_tests PRIVATE -O2)
target_link_libraries(accelscope_tests PRIVATE accelscope_options googletest pthread)
