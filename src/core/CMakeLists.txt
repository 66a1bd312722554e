target_sources(philomark_host PRIVATE status.c)
