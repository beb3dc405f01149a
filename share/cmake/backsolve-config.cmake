# find_package(backsolve) gives the targets backsolve::backsolve and backsolve::plot.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/backsolve-targets.cmake)
