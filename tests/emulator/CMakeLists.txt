# The CPU emulator, and philomark_emulated: the library with its kernels compiled for it.

set(sanitizer_macros)
if(PHILOMARK_SANITIZE MATCHES address)
  list(APPEND sanitizer_macros EMULATOR_ASAN)
endif()
if(PHILOMARK_SANITIZE MATCHES thread)
  list(APPEND sanitizer_macros EMULATOR_TSAN)
endif()

add_library(emulator OBJECT device.c fiber.c runtime.c)
target_include_directories(emulator PUBLIC include)
target_compile_definitions(emulator PRIVATE ${sanitizer_macros} INTERFACE PM_EMULATED)
# The scheduler's own data passes between fibers that nothing orders.
target_compile_options(emulator PRIVATE -fno-sanitize=thread)

# Compiles the given CUDA sources of `target` as plain C++.
function(pm_emulate target)
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES CXX_STANDARD 17)
  target_compile_options(${target} PRIVATE
                         "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-strict-aliasing>")
  target_link_libraries(${target} PUBLIC emulator)
endfunction()

get_target_property(cuda_sources philomark_kernels PM_CUDA_SOURCES)
add_library(philomark_emulated STATIC ${PROJECT_SOURCE_DIR}/kernels/runtime.c)
target_link_libraries(philomark_emulated PRIVATE philomark_base philomark_host)
pm_emulate(philomark_emulated ${cuda_sources})

add_executable(planted)
pm_emulate(planted planted.cu)
add_dependencies(tsan_tests planted)

# The planted `fault` must make the program print `report`. The shell outlives an abort.
function(expect_report fault report)
  add_test(NAME planted_${fault} COMMAND sh -c "$<TARGET_FILE:planted> ${fault} 2>&1; true")
  set_tests_properties(planted_${fault} PROPERTIES PASS_REGULAR_EXPRESSION "${report}" LABELS tsan)
endfunction()

add_test(NAME planted_nothing COMMAND planted nothing)
set_tests_properties(planted_nothing PROPERTIES LABELS tsan)
expect_report(missing_barrier "wrong sum|data race")
expect_report(uninitialised "wrong sum")
expect_report(divergent_barrier "deadlock or divergent barrier")
if(PHILOMARK_SANITIZE MATCHES address)
  expect_report(out_of_bounds "heap-buffer-overflow")
  expect_report(shared_overrun "heap-buffer-overflow")
  expect_report(host_access "use-after-poison")
endif()
if(PHILOMARK_SANITIZE MATCHES undefined)
  expect_report(misaligned "misaligned address")
endif()
if(PHILOMARK_SANITIZE MATCHES thread)
  expect_report(thread_race "data race")
  expect_report(block_race "data race")
endif()
