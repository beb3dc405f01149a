cmake_minimum_required(VERSION 3.20)
project(backsolve VERSION 0.1.0 LANGUAGES C CXX)

option(BACKSOLVE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET libtiff-4 libpng sndfile pugixml)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3 fftw3f)
pkg_check_modules(CAIRO REQUIRED IMPORTED_TARGET cairo)
find_library(MATIO matio REQUIRED)
# The OpenMP build shares our threads, and stays on one inside our parallel loops.
find_library(OPENBLAS openblas PATH_SUFFIXES openblas-openmp REQUIRED)
find_path(CBLAS_INCLUDE cblas.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)

# Headers lie beside their sources and are included as <backsolve/core/dataset.hpp>.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/lib ${PROJECT_BINARY_DIR}/include/backsolve SYMBOLIC)

add_compile_options(-Wall -Wextra -Wshadow -Wno-psabi $<$<BOOL:${BACKSOLVE_WERROR}>:-Werror>)
# g++ 12 sees overlapping copies in std::string where there are none (its bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# Vectorising needs none of errno, traps or the recovery of infinities in complex products. NaN keeps its meaning.
add_compile_options(-fno-math-errno -fno-trapping-math -ffp-contract=fast -fcx-limited-range)
# Each tool loads only the libraries that it uses.
add_link_options(-Wl,--as-needed)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS lib/*.cpp)
file(GLOB plot_sources CONFIGURE_DEPENDS lib/plot/*.cpp)
list(REMOVE_ITEM library_sources ${plot_sources} "")

add_library(backsolve STATIC ${library_sources})
target_include_directories(backsolve PUBLIC ${PROJECT_BINARY_DIR}/include)
target_include_directories(backsolve SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS} ${CBLAS_INCLUDE})
target_compile_definitions(backsolve PUBLIC EIGEN_DONT_PARALLELIZE)
set_source_files_properties(lib/cli/tool.cpp PROPERTIES COMPILE_DEFINITIONS BACKSOLVE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(lib/cli/arguments.cpp lib/io/json.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(backsolve
  PUBLIC fmt::fmt Eigen3::Eigen OpenMP::OpenMP_CXX
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::FORMATS PkgConfig::FFTW
          ${MATIO} ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} ${OPENBLAS})

add_library(backsolve-plot STATIC ${plot_sources})
target_link_libraries(backsolve-plot PUBLIC backsolve PRIVATE PkgConfig::CAIRO PkgConfig::FORMATS)

file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.cpp)
add_custom_target(tools)
foreach(source ${tool_sources})
  get_filename_component(tool ${source} NAME_WE)
  add_executable(${tool} ${source})
  target_link_libraries(${tool} PRIVATE backsolve $<$<STREQUAL:${tool},field-plot>:backsolve-plot>)
  add_dependencies(tools ${tool})
endforeach()

find_package(Catch2 QUIET)
if(Catch2_FOUND)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit-tests ${test_sources})
  set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(unit-tests PRIVATE tests/unit)
  target_compile_options(unit-tests PRIVATE -O1)
  target_link_libraries(unit-tests PRIVATE backsolve-plot Catch2::Catch2)
endif()
set_source_files_properties(lib/field/compare.cpp lib/field/slice.cpp lib/restore/source_maps.cpp PROPERTIES COMPILE_OPTIONS -Wno-free-nonheap-object) #TEMP
