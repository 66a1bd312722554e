pm_require(event "libevent>=2.1.12" libevent-dev)
pm_require(event_threads libevent_pthreads libevent-dev)

add_library(philomark_serve OBJECT access.c framing.c http.c routes.c scoring.c workers.c)
target_link_libraries(philomark_serve PUBLIC philomark_input philomark_text_static OpenSSL::Crypto
                      PkgConfig::event PkgConfig::event_threads Threads::Threads)
