target_sources(philomark_host PRIVATE list.c gumbel/derive.c gumbel/scheme.c gumbel/tail.c)
