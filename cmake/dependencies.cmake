# Finds every dependency, and names all the missing packages at once.
#
# Libraries are linked statically, so that the installed command and the wheel need only glibc.

set(missing_packages "")

# A compiler with a libc of its own must not see the system's, not even behind its own: the C++
# library asks which of glibc's headers exist. So it gets a folder of links to the portable ones.
set(borrowed_headers ${PROJECT_BINARY_DIR}/borrowed)
if(CMAKE_CROSSCOMPILING OR ACCELSCOPE_PORTABLE)
  file(MAKE_DIRECTORY ${borrowed_headers})
  include_directories(SYSTEM ${borrowed_headers})
endif()

function(borrow_header directory header)
  string(REGEX REPLACE "/.*" "" top ${header})
  file(CREATE_LINK ${directory}/${top} ${borrowed_headers}/${top} SYMBOLIC)
endfunction()

macro(need_header header package)
  string(MAKE_C_IDENTIFIER "ACCELSCOPE_INCLUDE_${header}" variable)
  find_path(${variable} ${header} PATHS /usr/include)
  if(NOT ${variable})
    list(APPEND missing_packages ${package})
  elseif(CMAKE_CROSSCOMPILING OR ACCELSCOPE_PORTABLE)
    borrow_header(${${variable}} ${header})
  else()
    include_directories(SYSTEM ${${variable}})
  endif()
endmacro()

macro(need_library name package)
  find_library(ACCELSCOPE_LIBRARY_${name} NAMES lib${name}.a ${name})
  if(ACCELSCOPE_LIBRARY_${name})
    list(APPEND command_libraries ${ACCELSCOPE_LIBRARY_${name}})
  else()
    list(APPEND missing_packages ${package})
  endif()
endmacro()

need_header(dwarf.h libdw-dev)
need_header(xxhash.h libxxhash-dev)

if(NOT ACCELSCOPE_RECORDER_ONLY)
  need_header(CLI/CLI.hpp libcli11-dev)
  need_header(absl/container/btree_set.h libabsl-dev)
  need_header(boost/unordered/unordered_flat_map.hpp libboost1.81-dev)
  need_header(curl/curl.h libcurl4-openssl-dev) # Loaded only to send to a URL.
  need_header(elfutils/libdw.h libdw-dev)
  need_header(fmt/format.h libfmt-dev)
  need_header(gelf.h libelf-dev)
  need_header(libelf.h libelf-dev)
  need_header(nlohmann/json.hpp nlohmann-json3-dev)
  need_header(protozero/pbf_writer.hpp libprotozero-dev)
  need_header(sqlite3.h libsqlite3-dev)
  need_header(tl/expected.hpp libexpected-dev)
  need_header(yaml.h libyaml-dev)
  need_header(zconf.h zlib1g-dev)
  need_header(zlib.h zlib1g-dev)
  need_header(zstd.h libzstd-dev)
  find_file(ACCELSCOPE_DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs)
  if(NOT ACCELSCOPE_DYGRAPHS)
    list(APPEND missing_packages libjs-dygraphs)
  endif()
  # In link order.
  need_library(yaml libyaml-dev)
  need_library(absl_raw_logging_internal libabsl-dev)
  need_library(sqlite3 libsqlite3-dev)
  need_library(dw libdw-dev)
  need_library(elf libelf-dev)
  need_library(zstd libzstd-dev)
  need_library(z zlib1g-dev)
  need_library(lzma liblzma-dev)
  need_library(bz2 libbz2-dev)
  find_package(Threads REQUIRED)
endif()

if(ACCELSCOPE_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    list(APPEND missing_packages python3-dev)
  elseif(ACCELSCOPE_PORTABLE)
    borrow_header(/usr/include ${system_triplet}) # Debian's pyconfig.h goes on to one in there.
  endif()
endif()

if(ACCELSCOPE_TESTS)
  find_package(GTest QUIET)
  if(NOT TARGET GTest::gmock)
    list(APPEND missing_packages libgtest-dev libgmock-dev)
  endif()
endif()

if(missing_packages)
  list(REMOVE_DUPLICATES missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Some libraries that accelscope is built with are missing. On Debian:\n"
                      "    apt-get install ${missing_packages}\n")
endif()
