# A user's project. The tests build a copy of it outside the checkout.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

if(PHILOMARK_SOURCE)
  add_subdirectory(${PHILOMARK_SOURCE} philomark)
else()
  find_package(philomark 0.1 REQUIRED)
endif()

configure_file(round_trip.c round_trip.cpp COPYONLY)
foreach(library philomark philomark_static)
  add_executable(${library}_c round_trip.c)
  add_executable(${library}_cpp ${PROJECT_BINARY_DIR}/round_trip.cpp)
  target_link_libraries(${library}_c PRIVATE philomark::${library})
  target_link_libraries(${library}_cpp PRIVATE philomark::${library})
endforeach()

foreach(library philomark_text philomark_text_static)
  if(TARGET philomark::${library})
    add_executable(${library}_c vocab_size.c)
    target_link_libraries(${library}_c PRIVATE philomark::${library})
  endif()
endforeach()
