if(NOT TARGET philomark_text_static)
  return()
endif()

# The static dependencies come first, so that their allocations fail too.
pm_add_test(allocations SOURCES allocations.c faults.c
            LIBRARIES philomark_text_static philomark_static -l:libyaml.a
                      -l:libutf8proc.a)
foreach(function malloc calloc realloc aligned_alloc strdup strndup free pthread_create)
  target_link_options(test_allocations PRIVATE LINKER:--wrap=${function})
endforeach()

pm_add_test(wiping SOURCES wiping.c)
target_link_options(test_wiping PRIVATE LINKER:--wrap=free)

pm_add_tsan_test(sharing SOURCES sharing.c LIBRARIES philomark_text_static)
