cmake_minimum_required(VERSION 3.20)
project(backsolve VERSION 0.1.0 LANGUAGES CXX)

option(BACKSOLVE_WERROR "Treat warnings as errors" OFF)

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

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# An imported target from a header and a list of libraries, looked for in the FOLDERS too.
function(find_plain name header)
  cmake_parse_arguments(PARSE_ARGV 2 wanted "" "" "LIBRARIES;FOLDERS")
  find_path(${name}_INCLUDE ${header} PATH_SUFFIXES ${wanted_FOLDERS} REQUIRED)
  add_library(${name} INTERFACE IMPORTED)
  target_include_directories(${name} INTERFACE ${${name}_INCLUDE})
  foreach(library ${wanted_LIBRARIES})
    find_library(${library}_LIBRARY ${library} PATH_SUFFIXES ${wanted_FOLDERS} REQUIRED)
    target_link_libraries(${name} INTERFACE ${${library}_LIBRARY})
  endforeach()
endfunction()

find_plain(Cairo cairo.h LIBRARIES cairo FOLDERS cairo)
find_plain(Exif libexif/exif-data.h LIBRARIES exif)
find_plain(Fftw fftw3.h LIBRARIES fftw3 fftw3f)
find_plain(Nlopt nlopt.h LIBRARIES nlopt)
find_plain(Png png.h LIBRARIES png)
find_plain(Pugixml pugixml.hpp LIBRARIES pugixml)
find_plain(Sndfile sndfile.h LIBRARIES sndfile)
find_plain(Tiff tiffio.h LIBRARIES tiff)
find_plain(TurboJpeg turbojpeg.h LIBRARIES turbojpeg)
# The OpenMP build shares our threads, and stays on one inside our parallel loops.
find_plain(OpenBlas cblas.h LIBRARIES openblas FOLDERS openblas-openmp openblas)
# The shared HDF5 loads curl and TLS, which is half of a short run. Use the static one where it links without them.
find_plain(Hdf5 hdf5.h LIBRARIES matio hdf5_hl hdf5 FOLDERS hdf5/serial)
string(REGEX REPLACE "\\.so(;|$)" ".a\\1" static_hdf5 "${matio_LIBRARY};${hdf5_hl_LIBRARY};${hdf5_LIBRARY}")
set(CMAKE_REQUIRED_INCLUDES ${Hdf5_INCLUDE})
set(CMAKE_REQUIRED_LIBRARIES ${static_hdf5} sz z ${CMAKE_DL_LIBS})
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <hdf5.h>\n#include <matio.h>\nint main() { return H5open() + !Mat_Open(0, 0); }"
                          STATIC_HDF5_LINKS)
if(STATIC_HDF5_LINKS)
  set_target_properties(Hdf5 PROPERTIES INTERFACE_LINK_LIBRARIES "${CMAKE_REQUIRED_LIBRARIES}")
endif()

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

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS lib/*.cpp)
file(GLOB plot_sources CONFIGURE_DEPENDS lib/plot/*.cpp)
list(REMOVE_ITEM library_sources ${plot_sources})

add_library(backsolve STATIC ${library_sources})
target_include_directories(backsolve PUBLIC ${PROJECT_BINARY_DIR}/include)
target_compile_definitions(backsolve PUBLIC EIGEN_DONT_PARALLELIZE)
set_source_files_properties(lib/cli/tool.cpp PROPERTIES COMPILE_DEFINITIONS BACKSOLVE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(lib/cli/arguments.cpp lib/io/json.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(backsolve
  PUBLIC fmt::fmt Eigen3::Eigen OpenMP::OpenMP_CXX
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json Exif Fftw Hdf5 Nlopt OpenBlas Png Pugixml Sndfile Tiff TurboJpeg
          ${CMAKE_DL_LIBS})

add_library(backsolve-plot STATIC ${plot_sources})
target_link_libraries(backsolve-plot PUBLIC backsolve PRIVATE Cairo Png)

file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.cpp)
add_custom_target(tools)
foreach(source ${tool_sources})
  get_filename_component(tool ${source} NAME_WE)
  add_executable(${tool} ${source})
  target_link_libraries(${tool} PRIVATE backsolve $<$<STREQUAL:${tool},field-plot>:backsolve-plot>)
  add_dependencies(tools ${tool})
  install(TARGETS ${tool})
endforeach()
install(DIRECTORY man/ DESTINATION share/man)
install(DIRECTORY share/problems share/workflows DESTINATION share/backsolve USE_SOURCE_PERMISSIONS)

find_package(Catch2 QUIET)
if(Catch2_FOUND)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit-tests ${test_sources})
  set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(unit-tests PRIVATE tests/unit)
  target_compile_options(unit-tests PRIVATE -O1)
  target_link_libraries(unit-tests PRIVATE backsolve-plot Catch2::Catch2)
endif()
