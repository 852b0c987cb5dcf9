# The toolchain of `make wheel`: the compiler and the glibc of scripts/portable-toolchain, whose
# directory is in $ACCELSCOPE_TOOLCHAIN, with the system's headers and archives for all else.
#
# Those archives were compiled against a newer glibc, but their symbols get a version only when
# they are linked. One that 2.28 lacks fails the link.

set(ACCELSCOPE_PORTABLE ON)
set(tools $ENV{ACCELSCOPE_TOOLCHAIN}/bin/${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_C_COMPILER ${tools}-gcc)
set(CMAKE_CXX_COMPILER ${tools}-g++)
set(system_triplet ${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu)
set(CMAKE_INCLUDE_PATH /usr/include/${system_triplet})
set(CMAKE_LIBRARY_PATH /usr/lib/${system_triplet})
