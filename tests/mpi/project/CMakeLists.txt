# A project that knows nothing of weft, as a user's would.
cmake_minimum_required(VERSION 4.4)
project(tally C)
find_package(MPI REQUIRED)
enable_testing()

add_library(tally SHARED tally.c)
target_link_libraries(tally PUBLIC MPI::MPI_C)

# This one is compiled without any of MPI's flags.
add_library(report STATIC report.c)

add_executable(exchange exchange.c)
target_link_libraries(exchange tally report)
set_target_properties(exchange PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

foreach(test short long gather)
  add_test(NAME ${test} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 ${MPIEXEC_PREFLAGS}
           $<TARGET_FILE:exchange> ${MPIEXEC_POSTFLAGS} ${test})
endforeach()
