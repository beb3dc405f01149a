cmake_minimum_required(VERSION 3.20)
project(backsolve VERSION 0.1.0 LANGUAGES CXX)

option(BACKSOLVE_WERROR "Treat warnings as errors" OFF)
option(BACKSOLVE_SANITIZE "Build with ASan and UBSan, and add the fuzzers; needs clang" OFF)
option(BACKSOLVE_MPI "Use MPI where it is installed" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
include(share/cmake/dependencies.cmake)

# Headers lie beside their sources and are included as <backsolve/core/dataset.hpp>.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/lib ${PROJECT_BINARY_DIR}/include/backsolve SYMBOLIC)

add_compile_options(-Wall -Wextra -Wshadow -Wno-psabi $<$<BOOL:${BACKSOLVE_WERROR}>:-Werror>)
# g++ sees overlapping copies in std::string and stack memory in std::vector where there are none (bugs 105329, 99098),
# and takes every view of a temporary Array for a dangling one.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-free-nonheap-object;-Wno-dangling-reference>")
# Vectorising needs none of errno, traps or the recovery of infinities in complex products. NaN keeps its meaning.
add_compile_options(-fno-math-errno -fno-trapping-math -ffp-contract=fast -fcx-limited-range)
# Each tool loads only the libraries that it uses.
add_link_options(-Wl,--as-needed)

if(BACKSOLVE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -Wno-pass-failed -Wno-unknown-pragmas
                      -Wno-deprecated-declarations)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS lib/*.cpp)
file(GLOB plot_sources CONFIGURE_DEPENDS lib/plot/*.cpp)
list(REMOVE_ITEM library_sources ${plot_sources} ${PROJECT_SOURCE_DIR}/lib/mpi/plugin.cpp)

add_library(backsolve STATIC ${library_sources})
target_include_directories(backsolve PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_compile_features(backsolve PUBLIC cxx_std_20)
target_compile_definitions(backsolve PUBLIC EIGEN_DONT_PARALLELIZE)
set_source_files_properties(lib/cli/tool.cpp PROPERTIES COMPILE_DEFINITIONS BACKSOLVE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(lib/cli/arguments.cpp lib/io/json.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(backsolve
  PUBLIC fmt::fmt Eigen3::Eigen OpenMP::OpenMP_CXX
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> backsolve::Exif backsolve::Fftw
          backsolve::Hdf5 backsolve::Nlopt backsolve::OpenBlas backsolve::Png backsolve::Pugixml backsolve::Sndfile
          backsolve::Lzf backsolve::Tiff backsolve::TurboJpeg Iconv::Iconv ZLIB::ZLIB ${CMAKE_DL_LIBS})

add_library(backsolve-plot STATIC ${plot_sources})
target_link_libraries(backsolve-plot PUBLIC backsolve PRIVATE backsolve::Cairo backsolve::Png)

file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.cpp)
add_custom_target(tools)
foreach(source ${tool_sources})
  get_filename_component(tool ${source} NAME_WE)
  add_executable(${tool} ${source})
  target_link_libraries(${tool} PRIVATE backsolve $<$<STREQUAL:${tool},field-plot>:backsolve-plot>)
  add_dependencies(tools ${tool})
  list(APPEND tool_names ${tool})
endforeach()

if(BACKSOLVE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(BACKSOLVE_MPI AND MPI_FOUND)
  add_library(backsolve-mpi MODULE lib/mpi/plugin.cpp)
  target_link_libraries(backsolve-mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(backsolve-mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backsolve)
  add_dependencies(tools backsolve-mpi)
endif()

include(share/cmake/install.cmake)

find_package(Catch2 QUIET)
if(Catch2_FOUND)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit-tests ${test_sources})
  set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(unit-tests PRIVATE tests/unit)
  target_compile_options(unit-tests PRIVATE -O1)
  target_link_libraries(unit-tests PRIVATE backsolve-plot Catch2::Catch2)
endif()

file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
add_custom_target(fuzzers)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(fuzz-${name} PRIVATE backsolve-plot)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
if(BACKSOLVE_SANITIZE)
  # Coverage steers the fuzzers through what reads input. In the numerical loops it would only slow them down.
  set(readers ${library_sources} ${fuzz_sources})
  list(FILTER readers INCLUDE REGEX
       "/(io|equation|fuzz)/|core/(naming|number|text|grid|units)|stored_|_parser|evolution|region|slice|apply|predict|sources|faults")
  set_property(SOURCE ${readers} APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
endif()
