pm_require(event "libevent>=2.1.12" libevent-dev)
pm_require(event_threads libevent_pthreads libevent-dev)

# Compiles files of web/, joined in order, as the slice of web_files.h that is called `name`.
function(pm_embed name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/web/ OUTPUT_VARIABLE files)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${script} ${files} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DFILES=${files}" -P ${script})
  target_sources(philomark_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()

add_library(philomark_serve OBJECT access.c framing.c http.c routes.c scoring.c web_page.c
            workers.c)
pm_embed(pm_web_html index.html)
pm_embed(pm_web_style style.css)
pm_embed(pm_web_script problem.js server.js text_file.js result.js main.js)
target_link_libraries(philomark_serve PUBLIC philomark_input philomark_text_static OpenSSL::Crypto
                      PkgConfig::event PkgConfig::event_threads Threads::Threads)
